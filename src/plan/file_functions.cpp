#include "plan/file_functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "formats/compression.h"
#include "formats/file_division.h"
#include "plan/expression_binder.h"
#include "sql/parser.h"

namespace tallystick {
namespace {

/// The arguments of a call, as text, to take from the front.
class Arguments {
 public:
  Arguments(const sql::Expression& call, bool takes_headers, BindContext& context) : call_(call) {
    for (const sql::Expression& argument : call.arguments) {
      if (takes_headers && argument.kind == sql::Expression::Kind::kCall &&
          equal_ignoring_case(argument.name, "headers")) {
        for (const sql::Expression& header : argument.arguments) add_header(header, context);
      } else if (argument.is_call_of("equals") || argument.is_call_of("extra_credentials")) {
        context.fail_at(
            argument.position, ErrorCode::kNotImplemented,
            fmt::format("{}() takes no named arguments and no roles. Give its arguments in order.",
                        call.name));
      } else {
        const bool is_path = words_.empty() && !equal_ignoring_case(call.name, "s3Cluster");
        words_.push_back(is_path ? bind_text(argument, "The path", context)
                                 : bind_word(argument, "This argument", context));
      }
    }
  }

  [[nodiscard]] const Headers& headers() const { return headers_; }
  [[nodiscard]] std::size_t left() const { return words_.size(); }
  [[nodiscard]] bool is_at_format() const {
    return words_.empty() || words_[0] == "auto" || is_format(words_[0]);
  }
  [[nodiscard]] bool is_at_letters() const { return std::ranges::all_of(words_.at(0), is_letter); }
  [[nodiscard]] bool accept(std::string_view word) {
    if (words_.empty() || !equal_ignoring_case(words_[0], word)) return false;
    words_.pop_front();
    return true;
  }
  [[nodiscard]] std::string take() {
    if (words_.empty()) fail(ErrorCode::kWrongArgumentCount, "{}() needs a path.", call_.name);
    std::string word = std::move(words_[0]);
    words_.pop_front();
    return word;
  }

  /// [format[, structure[, compression]]], which are the last.
  [[nodiscard]] FileRequest request_for(std::string path) {
    FileRequest request{std::move(path)};
    if (left() > 0 && !accept("auto")) request.format = &find_format(take());
    if (left() > 0 && !accept("auto")) request.structure = sql::parse_structure(take());
    if (left() > 0 && !accept("auto") && !is_compressed_as(request.pattern, take()))
      fail(ErrorCode::kNotImplemented,
           "A file's extension tells its compression, and that of {} does not fit the one given.",
           excerpt(request.pattern));
    if (left() > 0)
      fail(ErrorCode::kWrongArgumentCount, "{}() has too many arguments.", call_.name);
    return request;
  }

 private:
  void add_header(const sql::Expression& header, BindContext& context) {
    if (!header.is_call_of("equals") || header.arguments.size() != 2)
      context.fail_at(header.position, ErrorCode::kBadArguments,
                      "A header must be 'name' = 'value'.");
    headers_.emplace_back(bind_word(header.arguments[0], "A header's name", context),
                          bind_text(header.arguments[1], "A header's value", context));
  }

  const sql::Expression& call_;
  std::deque<std::string> words_;
  Headers headers_;
};

void require_fetching(const BindContext& context) {
  if (context.user != nullptr) context.user->require(kMayFetch);
}

/// url[, NOSIGN | key, secret[, token]]
S3Access take_s3(Arguments& arguments) {
  S3Access access{arguments.take(), {}, arguments.headers()};
  if (arguments.accept("NOSIGN")) {
    access.keys.emplace();
  } else if (arguments.left() >= 2 && !arguments.is_at_format()) {
    access.keys = AwsKeys{arguments.take(), arguments.take()};
    // A token has digits too, and a misspelt format only letters.
    if (!arguments.is_at_format() && !arguments.is_at_letters())
      access.keys->token = arguments.take();
  }
  return access;
}

}  // namespace

std::string bind_text(const sql::Expression& argument, std::string_view what,
                      BindContext& context) {
  const ExpressionPtr constant = ExpressionBinder(nullptr, context).bind_constant(argument, what);
  const auto* text = std::get_if<std::string>(&constant->value);
  if (text == nullptr)
    context.fail_at(argument.position, ErrorCode::kBadArguments,
                    fmt::format("{} must be a string.", what));
  return *text;
}

std::string bind_word(const sql::Expression& argument, std::string_view what,
                      BindContext& context) {
  return argument.kind == sql::Expression::Kind::kName ? argument.name
                                                       : bind_text(argument, what, context);
}

RemotePlace reach_s3(const S3Access& access, BindContext& context) {
  require_fetching(context);
  return open_s3(access, context.query.settings());
}

BoundFiles bind_files(const sql::Expression& call, BindContext& context) {
  const std::string function = to_lower(call.name);
  Arguments arguments(call, function != "file", context);
  const auto origin = std::make_shared<FileOrigin>();
  RemotePlace place;
  if (function == "file") {
    place.path = arguments.take();
  } else if (function == "url") {
    require_fetching(context);
    *origin = {FileOrigin::Kind::kUrl, {arguments.take(), {}, arguments.headers()}};
    place = open_url(origin->access.url, origin->access.headers, context.query.settings());
  } else {
    if (function == "s3cluster") std::ignore = context.tables.shared().weights_of(arguments.take());
    *origin = {FileOrigin::Kind::kS3, take_s3(arguments)};
    place = reach_s3(origin->access, context);
  }
  BoundFiles bound{arguments.request_for(place.path), place.files};
  bound.request.origin = origin;
  return bound;
}

}  // namespace tallystick
