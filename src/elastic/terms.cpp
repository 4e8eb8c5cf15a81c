#include "elastic/terms.h"

#include <algorithm>
#include "base/text.h"

namespace tallystick::elastic {
namespace {

bool is_truth(const Term& term, bool holds) {
  return term.kind == Term::Kind::kBool && term.value == truth(holds).value;
}

Term joined(const char* function, bool neutral, Terms conditions) {
  if (std::ranges::any_of(conditions, [&](const Term& one) { return is_truth(one, !neutral); }))
    return truth(!neutral);
  std::erase_if(conditions, [&](const Term& one) { return is_truth(one, neutral); });
  if (conditions.size() < 2) return conditions.empty() ? truth(neutral) : std::move(conditions[0]);
  return call(function, std::move(conditions));
}

/// Always in quotes, since a field may be named as a keyword is.
std::string name_text(const Term& name) {
  const bool is_default = name.qualifier.empty() || name.qualifier == "default";
  return (is_default ? "" : in_quotes(name.qualifier, '`') + '.') + in_quotes(name.name, '`');
}

std::string list_text(const Terms& terms) {
  std::string text;
  for (const Term& term : terms) {
    text += (text.empty() ? "" : ", ") + sql::to_text(term, name_text);
    if (!term.alias.empty()) text += " AS " + in_quotes(term.alias, '`');
  }
  return text;
}

}  // namespace

Term call(std::string function, Terms arguments) {
  return sql::make_call(std::move(function), sql::kNoPosition, std::move(arguments));
}

Term literal(Value value) {
  // As the parser would give it.
  if (const auto* whole = std::get_if<std::int64_t>(&value); whole != nullptr && *whole >= 0)
    return {.value = static_cast<std::uint64_t>(*whole)};
  return {.value = std::move(value)};
}

Term null_of(const DataType& type) { return cast(literal({}), type.or_null()); }
Term cast(Term value, const DataType& type) {
  return call("CAST", {std::move(value), literal(type.name())});
}

Term aliased(Term value, std::string alias) {
  value.alias = std::move(alias);
  return value;
}

Term element() { return sql::make_name("x"); }
Term lambda(Term body) { return call("lambda", {call("tuple", {element()}), std::move(body)}); }
Term truth(bool holds) { return {.kind = Term::Kind::kBool, .value = std::uint64_t{holds}}; }
Term all_of(Terms conditions) { return joined("and", true, std::move(conditions)); }
Term any_of(Terms conditions) { return joined("or", false, std::move(conditions)); }

Term negated(Term condition) {
  if (condition.kind == Term::Kind::kBool) return truth(is_truth(condition, false));
  return call("not", {call("ifNull", {std::move(condition), truth(false)})});
}

Term is_among(Term value, Terms constants) {
  if (constants.empty()) return truth(false);
  if (constants.size() == 1) return call("equals", {std::move(value), std::move(constants[0])});
  return call("in", {std::move(value), call("tuple", std::move(constants))});
}

std::string select_text(const sql::Select& select) {
  std::string text;
  for (const sql::Select& operand : select.operands)
    text += (text.empty() ? "" : " UNION ALL ") + select_text(operand);
  if (!select.from) return text;
  const auto* table = std::get_if<Term>(&select.from->source);
  text = "SELECT " + list_text(select.columns) + " FROM " +
         (table != nullptr ? name_text(*table)
                           : '(' + select_text(*std::get<1>(select.from->source)) + ')');
  for (const auto& join : select.joins)
    text += " ARRAY JOIN " + list_text(std::get<sql::ArrayJoin>(join).arrays);
  if (select.where && !is_truth(*select.where, true))
    text += " WHERE " + list_text({*select.where});
  if (!select.group_by.empty()) text += " GROUP BY " + list_text(select.group_by);
  for (const sql::SortKey& key : select.order_by)
    text += (&key == select.order_by.data() ? " ORDER BY " : ", ") + list_text({key.expression}) +
            (key.descending ? " DESC" : "") + (key.nulls_first ? " NULLS FIRST" : "");
  if (select.limit_by.count)
    text += " LIMIT " + list_text({*select.limit_by.count}) + " BY " + list_text(select.limit_keys);
  if (select.limit.count) text += " LIMIT " + list_text({*select.limit.count});
  return text;
}

}  // namespace tallystick::elastic
