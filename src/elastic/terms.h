#pragma once

#include <string>
#include <vector>
#include "sql/ast.h"

namespace tallystick::elastic {

// Builds syntax trees. Names and values of a request stay nodes of those, and are never parsed.

using Term = sql::Expression;
using Terms = std::vector<Term>;

[[nodiscard]] Term call(std::string function, Terms arguments = {});
[[nodiscard]] Term literal(Value value);
[[nodiscard]] Term null_of(const DataType& type);
[[nodiscard]] Term cast(Term value, const DataType& type);
[[nodiscard]] Term aliased(Term value, std::string alias);
/// The parameter of a lambda(), which can use no column.
[[nodiscard]] Term element();
[[nodiscard]] Term lambda(Term body);

// A condition may be NULL, which counts as false.
[[nodiscard]] Term truth(bool holds);
[[nodiscard]] Term all_of(Terms conditions);
[[nodiscard]] Term any_of(Terms conditions);
[[nodiscard]] Term negated(Term condition);
[[nodiscard]] Term is_among(Term value, Terms constants);

/// SQL for the clauses that this front uses, with all names and strings quoted.
[[nodiscard]] std::string select_text(const sql::Select& select);

}  // namespace tallystick::elastic
