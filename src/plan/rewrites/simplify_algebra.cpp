// Takes out what a query builder leaves in: x + 0, (x + 1) - 1, NOT NOT, 1 = 1 AND, a branch that
// is never taken, a condition that stands in each operand of OR. Constants were folded as they were
// bound.

#include <unordered_map>

#include "functions/cast.h"
#include "functions/function.h"
#include "plan/conditions.h"
#include "plan/optimiser.h"

namespace tallystick {
namespace {

using Operands = std::vector<ExpressionPtr>;

/// Whether its only values are 0, 1 and NULL.
bool is_truth(const Expression& value) {
  if (value.is_call_of("_CAST") && value.type.physical() == Physical::kUInt8 &&
      is_truth(*value.arguments[0]))
    return true;
  return value.type.id == TypeId::kBool || is_comparison(value) || value.is_call_of("and") ||
         value.is_call_of("or") || value.is_call_of("not") || value.is_call_of("isNull") ||
         value.is_call_of("isNotNull") || value.is_call_of("like");
}

/// Of an integer literal, in two's complement.
std::optional<std::uint64_t> bits_of(const Expression& value) {
  if (!value.is_literal() || !value.type.is_integer()) return std::nullopt;
  if (const auto* whole = std::get_if<std::int64_t>(&value.value)) return *whole;
  const auto* natural = std::get_if<std::uint64_t>(&value.value);
  return natural != nullptr ? std::optional(*natural) : std::nullopt;
}

bool has(const Operands& operands, const ExpressionPtr& one) {
  return !one->is_random && std::ranges::any_of(operands, std::bind_front(SameExpression(), one));
}

class Simplifier {
 public:
  explicit Simplifier(const Settings& settings) : settings_(settings) {}

  ExpressionPtr of(const ExpressionPtr& value) {
    if (value->arguments.empty()) return value;
    if (const auto known = done_.find(value); known != done_.end()) return known->second;
    ExpressionPtr result = value;
    try {
      Operands arguments;
      for (const ExpressionPtr& argument : value->arguments) arguments.push_back(of(argument));
      if (arguments != value->arguments)
        result = make_computed(value->name, value->type, std::move(arguments), value->computation);
      if (const ExpressionPtr simpler = result->is_literal() ? nullptr : simplify(*result))
        result = typed(simpler, value->type);
    } catch (const RowError&) {
      result = value;  // A constant that fails, perhaps in a branch that no row takes.
    }
    return done_[value] = result;
  }

 private:
  [[nodiscard]] ExpressionPtr call(std::string_view name, Operands arguments) const {
    return make_call(name, std::move(arguments), settings_);
  }

  [[nodiscard]] ExpressionPtr typed(const ExpressionPtr& value, const DataType& type) const {
    if (value->arguments.empty() || (value->type.plain() != type.plain() &&
                                     (!is_truth(*value) || type.physical() != Physical::kUInt8)))
      return make_cast(value, type, CastMode::kImplicit, settings_);
    return value->type == type
               ? value
               : make_computed(value->name, type, value->arguments, value->computation);
  }

  /// Null if no rule applies. The arguments are simple already.
  ExpressionPtr simplify(const Expression& value) {
    const Operands& arguments = value.arguments;
    if (value.name == "and" || value.name == "or") return connect(value.name, arguments);
    if (value.name == "not") return negate(arguments[0]);
    if (value.name == "if" || value.name == "multiIf") return choose(value);
    if (value.name == "equals" || value.name == "notEquals") return equate(value);
    if ((value.name == "isNull" || value.name == "isNotNull") && !arguments[0]->type.nullable)
      return make_literal(std::uint64_t{value.name == "isNotNull"});
    return value.type.is_number() && arguments.size() == 2 ? calculate(value) : nullptr;
  }

  ExpressionPtr calculate(const Expression& value) {
    const auto [left, right] = std::tie(value.arguments[0], value.arguments[1]);
    if (left->type.plain() != value.type.plain() || right->type.plain() != value.type.plain())
      return nullptr;
    if ((value.name == "plus" || value.name == "multiply") && left->is_literal())
      return of(make_computed(value.name, value.type, {right, left}, value.computation));
    if ((value.name == "multiply" || value.name == "divide") &&
        (bits_of(*right) == 1 || right->value == Value(1.0)))
      return left;
    return value.type.is_integer() && (value.name == "plus" || value.name == "minus") &&
                   bits_of(*right)
               ? add_up(value)
               : nullptr;
  }

  /// A chain of constants that are added, as one. Integers wrap around only at 64 bits.
  [[nodiscard]] ExpressionPtr add_up(const Expression& value) const {
    std::uint64_t total = 0;
    std::size_t terms = 0;
    ExpressionPtr base;
    for (const Expression* at = &value;
         !at->arguments.empty() && at->arguments[0]->type.is_integer(); at = base.get()) {
      const DataType& inner = at->arguments[0]->type;
      if (at->name == "plus" || at->name == "minus") {
        const std::optional<std::uint64_t> term = bits_of(*at->arguments[1]);
        if (!term) break;
        total += at->name == "plus" ? *term : 0 - *term;
        ++terms;
      } else if (at->name != "_CAST" || !at->type.is_integer() ||
                 (at->type.width() < 8 &&
                  common_type(inner.plain(), at->type.plain()) != at->type.plain())) {
        break;
      }
      base = at->arguments[0];
    }
    if (total == 0) return base;
    if (terms < 2 || value.type.width() < 8) return nullptr;
    return call("plus", {typed(base, value.type), make_cast(make_literal(total), value.type.plain(),
                                                            CastMode::kImplicit, settings_)});
  }

  ExpressionPtr equate(const Expression& value) {
    const auto [left, right] = std::tie(value.arguments[0], value.arguments[1]);
    const bool is_equals = value.name == "equals";
    if (!value.is_random && !left->type.nullable && is_same_when_equal(left->type) &&
        same_expression(*left, *right))
      return make_literal(std::uint64_t{is_equals});
    const std::uint64_t truth = bits_of(*right).value_or(2);
    if (truth > 1 || !is_truth(*left)) return nullptr;
    return (truth == 1) == is_equals ? left : of(call("not", {left}));
  }

  ExpressionPtr negate(const ExpressionPtr& condition) {
    constexpr auto kOpposites =
        std::to_array<std::pair<std::string_view, std::string_view>>({{"equals", "notEquals"},
                                                                      {"isNull", "isNotNull"},
                                                                      {"and", "or"},
                                                                      {"less", "greaterOrEquals"},
                                                                      {"greater", "lessOrEquals"}});
    Operands arguments = condition->arguments;
    if (condition->is_call_of("not")) return is_truth(*arguments[0]) ? arguments[0] : nullptr;
    for (const auto& [one, other] : kOpposites) {
      if (!condition->is_call_of(one) && !condition->is_call_of(other)) continue;
      // NaN is neither less nor greater.
      if (one != "equals" && other.ends_with("Equals") &&
          std::ranges::any_of(arguments, &DataType::is_float, &Expression::type))
        return nullptr;
      if (one == "and") {
        for (ExpressionPtr& operand : arguments) operand = call("not", {operand});
      }
      return of(call(condition->name == one ? other : one, std::move(arguments)));
    }
    return nullptr;
  }

  [[nodiscard]] static ExpressionPtr choose(const Expression& value) {
    Operands kept;
    ExpressionPtr last = value.arguments.back();
    for (std::size_t i = 0; i + 1 < value.arguments.size(); i += 2) {
      const ExpressionPtr& condition = value.arguments[i];
      if (is_never_true(*condition)) continue;
      if (condition->is_literal()) {
        last = value.arguments[i + 1];
        break;
      }
      kept.insert(kept.end(), {condition, value.arguments[i + 1]});
    }
    if (kept.empty()) return last;
    kept.push_back(last);
    return kept.size() < value.arguments.size()
               ? make_computed(value.name, value.type, std::move(kept), value.computation)
               : nullptr;
  }

  ExpressionPtr connect(const std::string& name, const Operands& given) {
    const bool is_or = name == "or";
    Operands operands;
    ExpressionMap<bool> seen;
    for (const ExpressionPtr& outer : given) {
      for (const ExpressionPtr& operand :
           outer->is_call_of(name) ? outer->arguments : Operands{outer}) {
        if (operand->is_literal() && !is_null(operand->value)) {
          if (is_never_true(*operand) != is_or) return make_literal(std::uint64_t{is_or});
        } else if (operand->is_random || seen.emplace(operand, true).second) {
          operands.push_back(operand);
        }
      }
    }
    if (const ExpressionPtr joined = is_or && operands.size() > 1 ? unite(operands) : nullptr)
      return joined;
    if (operands.size() == 1 && is_truth(*operands[0])) return operands[0];
    while (operands.size() < 2) operands.push_back(make_literal(std::uint64_t{!is_or}));
    return operands == given ? nullptr : call(name, std::move(operands));
  }

  /// The operands of OR as one IN, or with what they share in front. Null if neither applies.
  ExpressionPtr unite(const Operands& operands) {
    constexpr std::size_t kFewestListed = 4;
    const Operands& first = operands[0]->arguments;
    const auto is_listed = [&](const ExpressionPtr& one) {
      return one->is_call_of("equals") && !one->is_random &&
             same_expression(*one->arguments[0], *first[0]) && one->arguments[1]->is_literal() &&
             !is_null(one->arguments[1]->value) &&
             one->arguments[1]->type.plain() == first[0]->type.plain() &&
             first[0]->type.can_be_null();
    };
    if (operands.size() >= kFewestListed && std::ranges::all_of(operands, is_listed)) {
      Operands members = {first[0]};
      for (const ExpressionPtr& operand : operands) members.push_back(operand->arguments[1]);
      return call("in", std::move(members));
    }
    std::vector<Operands> parts(operands.size());
    for (std::size_t i = 0; i < parts.size(); ++i) add_conjuncts(operands[i], parts[i]);
    constexpr std::size_t kMostCompared = 32;
    Operands shared(parts[0].begin(), parts[0].begin() + std::min<std::ptrdiff_t>(
                                                             std::ssize(parts[0]), kMostCompared));
    std::erase_if(shared, [&](const ExpressionPtr& part) {
      return part->may_fail ||
             !std::ranges::all_of(parts, [&](const Operands& own) { return has(own, part); });
    });
    if (shared.empty()) return nullptr;
    Operands rests;
    for (Operands& own : parts) {
      std::erase_if(own, [&](const ExpressionPtr& part) { return has(shared, part); });
      rests.push_back(own.empty() ? make_literal(std::uint64_t{1}) : conjunction(own, settings_));
    }
    shared.push_back(call("or", std::move(rests)));
    return of(call("and", std::move(shared)));
  }

  const Settings& settings_;
  std::unordered_map<ExpressionPtr, ExpressionPtr> done_;
};

void visit(Plan& plan, Simplifier& simplifier) {
  plan.for_each_value([&](ExpressionPtr& value) { value = simplifier.of(value); });
  for (Plan& input : plan.inputs) visit(input, simplifier);
  const auto* filter = std::get_if<FilterStep>(&plan.step);
  if (filter != nullptr && filter->condition->is_literal() && !is_never_true(*filter->condition))
    plan.drop_step();
}

}  // namespace

void simplify_algebra(Query& query, BindContext& context) {
  Simplifier simplifier(context.settings());
  visit(query.plan, simplifier);
}

}  // namespace tallystick
