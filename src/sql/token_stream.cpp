#include "sql/token_stream.h"

#include <fmt/format.h>

#include <ranges>

#include <utility>

#include "base/text.h"
#include "sql/secrets.h"

namespace tallystick::sql {
namespace {

Position end_of_token(const Token& token) { return token.position + token.text.size(); }

}  // namespace

TokenStream::TokenStream(std::string_view text, Position start)
    : text_(text), current_(read_token(text, start)) {
  start_ = current_.position;
}

Token TokenStream::peek_second() const { return read_token(text_, end_of_token(current_)); }

void TokenStream::move_to(Position position) {
  if (position - start_ > kLongestStatement) {
    fail(ErrorCode::kQueryTooBig, "A statement may be at most {} bytes long.", kLongestStatement);
  }
  previous_ = std::exchange(current_, read_token(text_, position));
  sought_at_previous_.swap(sought_);
  sought_.clear();
}

Token TokenStream::take() {
  move_to(end_of_token(current_));
  return previous_;
}

Position TokenStream::end_of(std::string_view phrase) const {
  Position end = kNoPosition;
  for (const auto word : phrase | std::views::split(' ')) {
    const Token token = end == kNoPosition ? current_ : read_token(text_, end);
    if (!token.is({word.begin(), word.end()})) return kNoPosition;
    end = end_of_token(token);
  }
  return end;
}

Token TokenStream::peek_ahead(std::size_t count) const {
  Token token = current_;
  for (; count > 0; --count) token = read_token(text_, end_of_token(token));
  return token;
}

bool TokenStream::accept(std::string_view phrase) {
  const Position end = end_of(phrase);
  if (end == kNoPosition) {
    if (is_letter(phrase[0])) sought_.push_back(phrase);
    return false;
  }
  move_to(end);
  return true;
}

void TokenStream::require(std::string_view phrase) {
  if (!accept(phrase)) fail_expecting(fmt::format("'{}'", phrase));
}

std::string TokenStream::take_name(std::string_view what) {
  const bool is_name = current_.kind == TokenKind::kWord ||
                       (current_.kind == TokenKind::kQuotedName && current_.text.size() > 2);
  if (!is_name) fail_expecting(what);
  return take().unquoted();
}

std::string TokenStream::take_type() {
  if (current_.kind != TokenKind::kWord) fail_expecting("a type");
  const Position start = take().position;
  for (std::size_t depth = 0; depth > 0 || current_.is("(");) {
    if (current_.kind == TokenKind::kEnd) fail_expecting("')'");
    if (current_.is("(")) ++depth;
    if (take().is(")") && --depth == 0) break;
  }
  return std::string(text_since(start));
}

std::string_view TokenStream::text_since(Position start) const {
  return text_.substr(start, end_of_token(previous_) - start);
}

std::string_view TokenStream::text_after() const { return text_.substr(end_of_token(current_)); }

void TokenStream::resume_after(std::string_view part) {
  start_ = part.end() - text_.begin();
  current_ = {TokenKind::kEnd, {}, start_};
}

void TokenStream::fail_expecting(std::string_view what) const {
  const std::string_view so_far = text_.substr(start_, end_of_token(current_) - start_);
  // A comma that is missing makes any string after a URL look like something else than a key.
  const bool may_be_key =
      (current_.kind == TokenKind::kString && so_far.find("://") != kNoPosition) ||
      !keys_in(so_far).empty();
  if (may_be_key || start_of_secret(so_far) != kNoPosition) {
    fail_here(ErrorCode::kSyntaxError, fmt::format("Syntax error: expected {}.", what));
  }
  // A mistyped keyword often passes for an alias, and the error then comes one token late.
  for (const auto& [token, sought] :
       {std::pair(&current_, &sought_), std::pair(&previous_, &sought_at_previous_)}) {
    if (token->kind != TokenKind::kWord || token->text.size() < 4) continue;
    const Token second = read_token(text_, end_of_token(*token));
    std::string hint = suggestion(token->text, *sought);
    if (hint.empty()) hint = suggestion(fmt::format("{} {}", token->text, second.text), *sought);
    if (!hint.empty()) {
      fail(ErrorCode::kSyntaxError, "Syntax error at {}.{}{}", excerpt(token->text), hint,
           point_at(text_, token->position));
    }
  }
  const std::string found = current_.kind == TokenKind::kEnd ? "the end" : excerpt(current_.text);
  fail_here(ErrorCode::kSyntaxError,
            fmt::format("Syntax error: expected {}, found {}.", what, found));
}

void TokenStream::fail_here(ErrorCode code, std::string_view message) const {
  fail(code, "{}{}", message, point_at(text_, current_.position));
}

void TokenStream::refuse(std::initializer_list<std::string_view> phrases) const {
  for (const std::string_view phrase : phrases) {
    if (end_of(phrase) != kNoPosition) {
      fail_here(ErrorCode::kNotImplemented, fmt::format("{} is not supported.", phrase));
    }
  }
}

std::string TokenStream::take_string(std::string_view what) {
  if (peek().kind != TokenKind::kString) fail_expecting(fmt::format("{} in quotes", what));
  return take().unquoted();
}

}  // namespace tallystick::sql
