#include "elastic/script.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>
#include "base/override.h"
#include "base/text.h"
#include "elastic/moving_functions.h"

namespace tallystick::elastic {
namespace {

using Numbers = std::span<const double>;

struct Node {
  Script value;
  bool is_whole = false;  ///< Two such are divided as integers.
};

struct Operator {
  std::string_view sign;
  int strength;
  double (*compute)(double, double);
};

// clang-format off
constexpr auto kOperators = std::to_array<Operator>({
    {"||", 1, [](double a, double b) -> double { return a != 0 || b != 0; }},
    {"&&", 2, [](double a, double b) -> double { return a != 0 && b != 0; }},
    {"==", 3, [](double a, double b) -> double { return a == b; }},
    {"!=", 3, [](double a, double b) -> double { return a != b; }},
    {"<=", 4, [](double a, double b) -> double { return a <= b; }},
    {">=", 4, [](double a, double b) -> double { return a >= b; }},
    {"<", 4, [](double a, double b) -> double { return a < b; }},
    {">", 4, [](double a, double b) -> double { return a > b; }},
    {"+", 5, [](double a, double b) { return a + b; }},
    {"-", 5, [](double a, double b) { return a - b; }},
    {"*", 6, [](double a, double b) { return a * b; }},
    {"/", 6, [](double a, double b) { return a / b; }},
    {"%", 6, [](double a, double b) { return std::fmod(a, b); }},
});

/// Here the strength is the number of arguments.
constexpr auto kFunctions = std::to_array<Operator>({
    {"Math.abs", 1, [](double a, double) { return std::abs(a); }},
    {"Math.ceil", 1, [](double a, double) { return std::ceil(a); }},
    {"Math.exp", 1, [](double a, double) { return std::exp(a); }},
    {"Math.floor", 1, [](double a, double) { return std::floor(a); }},
    {"Math.log", 1, [](double a, double) { return std::log(a); }},
    {"Math.log10", 1, [](double a, double) { return std::log10(a); }},
    {"Math.max", 2, [](double a, double b) { return std::isnan(b) ? b : std::max(a, b); }},
    {"Math.min", 2, [](double a, double b) { return std::isnan(b) ? b : std::min(a, b); }},
    {"Math.pow", 2, [](double a, double b) { return std::pow(a, b); }},
    {"Math.round", 1, [](double a, double) { return std::isnan(a) ? 0 : std::floor(a + 0.5); }},
    {"Math.sqrt", 1, [](double a, double) { return std::sqrt(a); }},
    {"Double.isNaN", 1, [](double a, double) -> double { return std::isnan(a); }},
});
// clang-format on

Node constant(double number, bool is_whole = false) {
  return {[number](Numbers) { return number; }, is_whole};
}

Node combined(double (*compute)(double, double), Node left, Node right, bool is_whole) {
  return {
      [compute, a = std::move(left.value), b = std::move(right.value), is_whole](Numbers given) {
        const double result = compute(a(given), b(given));
        if (is_whole && !std::isfinite(result))
          refuse(400, "script_exception", "The script divides a whole number by zero.");
        return is_whole ? std::trunc(result) : result;
      },
      is_whole};
}

Node chosen(Node test, Node yes, Node no) {
  const bool is_whole = yes.is_whole && no.is_whole;
  return {[c = std::move(test.value), a = std::move(yes.value),
           b = std::move(no.value)](Numbers given) { return c(given) != 0 ? a(given) : b(given); },
          is_whole};
}

class Compiler {
 public:
  Compiler(std::string_view source, const Json& parameters,
           const std::vector<std::string>& variables)
      : source_(source), rest_(source), parameters_(parameters), variables_(variables) {}

  Script compile() {
    Node node = statement();
    if (!trim(rest_).empty()) fail_here();
    return std::move(node.value);
  }

 private:
  [[noreturn]] void fail_here() const {
    refuse(400, "script_exception",
           "The script {} is not supported at {}. It may have arithmetic, comparisons, Math and "
           "MovingFunctions.",
           marked(source_), marked(trim(rest_)));
  }

  bool take(std::string_view text) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  void require(std::string_view text) {
    if (!take(text)) fail_here();
  }

  Node block() {
    const bool has_braces = take("{");
    Node node = statement();
    if (has_braces) require("}");
    return node;
  }

  Node statement() {
    const Override deeper(depth_, depth_ + 1);
    if (depth_ > kDeepestJson) fail_here();
    if (take("if (") || take("if(")) {
      Node test = expression();
      require(")");
      Node yes = block();
      const bool has_other = take("else") || (!rest_.empty() && !rest_.starts_with('}'));
      // Without another branch it gives the default of a double.
      return chosen(std::move(test), std::move(yes), has_other ? block() : constant(0));
    }
    take("return ");
    Node node = expression();
    take(";");
    return node;
  }

  Node expression() {
    const Override deeper(depth_, depth_ + 1);
    Node test = operation(1);
    if (!take("?")) return test;
    Node yes = expression();
    require(":");
    return chosen(std::move(test), std::move(yes), expression());
  }

  Node operation(int least) {
    for (Node left = operand();;) {
      rest_ = trim(rest_);
      const auto* next = std::ranges::find_if(
          kOperators, [&](const Operator& one) { return rest_.starts_with(one.sign); });
      if (next == kOperators.end() || next->strength < least) return left;
      take(next->sign);
      Node right = operation(next->strength + 1);
      const bool is_whole = left.is_whole && right.is_whole;
      left = combined(next->compute, std::move(left), std::move(right), is_whole);
    }
  }

  Node operand() {
    const Override deeper(depth_, depth_ + 1);
    if (depth_ > kDeepestJson) fail_here();
    if (take("!")) return chosen(operand(), constant(0), constant(1));
    if (take("-")) {
      Node node = operand();
      const bool is_whole = node.is_whole;
      return combined([](double a, double) { return -a; }, std::move(node), constant(0), is_whole);
    }
    if (take("(double)")) return {operand().value};
    if (take("(")) {
      Node node = expression();
      require(")");
      return node;
    }
    if (!rest_.empty() && is_digit(rest_[0])) {
      double number = 0;
      const std::string_view digits(rest_.begin(),
                                    std::from_chars(rest_.begin(), rest_.end(), number).ptr);
      rest_.remove_prefix(digits.size());
      const bool is_real = take("d") || take("D") || take("f") || take("F") ||
                           digits.find_first_of(".eE") != std::string_view::npos;
      if (!take("L")) take("l");
      return constant(number, !is_real);
    }
    if (take("params[")) {
      const std::string_view key = rest_.substr(0, rest_.find(']'));
      require(key);
      require("]");
      return variable(trim(key, "'\" "));
    }
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, [](char c) {
                                  return is_letter(c) || is_digit(c) || c == '_' || c == '.';
                                }));
    if (rest_.substr(word.size()).starts_with('(')) return function(word);
    Node node = named(word);
    take(word);
    return node;
  }

  [[nodiscard]] Node named(std::string_view word) const {
    if (word == "true" || word == "false") return constant(word == "true" ? 1 : 0);
    if (word == "Math.PI" || word == "Math.E")
      return constant(word == "Math.E" ? std::numbers::e : std::numbers::pi);
    if (word == "Double.NaN") return constant(NAN);
    if (word == "values.length" && variables_.empty())
      return {[](Numbers given) { return static_cast<double>(given.size()); }, true};
    return variable(word.substr(word.starts_with("params.") ? 7 : 0));
  }

  [[nodiscard]] Node variable(std::string_view name) const {
    const auto found = std::ranges::find(variables_, name);
    if (found != variables_.end())
      return {[place = found - variables_.begin()](Numbers given) { return given[place]; }};
    const Json& fixed = member(parameters_, name);
    if (!fixed.is_number() && !fixed.is_boolean()) fail_here();
    return fixed.is_boolean() ? constant(flag_of(fixed) ? 1 : 0)
                              : constant(number_of(fixed), fixed.is_number_integer());
  }

  Node function(std::string_view word) {
    constexpr std::string_view kMoving = "MovingFunctions.";
    const MovingFunction* moving = word.starts_with(kMoving) && variables_.empty()
                                       ? find_moving_function(word.substr(kMoving.size()))
                                       : nullptr;
    const auto* plain = std::ranges::find(kFunctions, word, &Operator::sign);
    if (moving == nullptr && plain == kFunctions.end()) fail_here();
    take(word);
    take("(");
    if (moving != nullptr) require("values");
    std::vector<Node> arguments;
    while (arguments.size() < (moving != nullptr ? moving->parameters : plain->strength)) {
      if (moving != nullptr || !arguments.empty()) require(",");
      arguments.push_back(expression());
    }
    require(")");
    if (moving == nullptr)
      return combined(plain->compute, std::move(arguments[0]),
                      arguments.size() > 1 ? std::move(arguments[1]) : constant(0),
                      word == "Math.round");
    return {[moving, all = std::move(arguments)](Numbers given) {
      std::vector<double> parameters;
      for (const Node& one : all) parameters.push_back(one.value(given));
      return moving->compute(given, parameters);
    }};
  }

  std::string_view source_;
  std::string_view rest_;
  const Json& parameters_;
  const std::vector<std::string>& variables_;
  std::size_t depth_ = 0;
};

}  // namespace

Script compile_script(const Json& script, const std::vector<std::string>& variables) {
  constexpr std::size_t kLongest = 4096;
  const Json whole = script.is_object() ? script : Json{{"source", script}};
  Options options(whole, "script");
  options.choice("lang", {"painless"});
  const std::string source = text_of(options.required(options.has("inline") ? "inline" : "source"));
  const Json& parameters = options["params"];
  options.finish();
  if (source.size() > kLongest) illegal("A script may have at most {} bytes.", kLongest);
  return Compiler(source, parameters, variables).compile();
}

}  // namespace tallystick::elastic
