#include "tables/definitions.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>
#include "base/text.h"
#include "column/encoding.h"
#include "functions/cast.h"
#include "functions/function.h"
#include "plan/rollups.h"
#include "plan/stored_texts.h"
#include "plan/table_binder.h"
#include "sql/expression_parser.h"
#include "storage/part_reader.h"
#include "tables/expiry.h"
#include "tables/query_texts.h"

namespace tallystick {
namespace {

constexpr std::size_t kMostColumns = 10'000;

class Completion {
 public:
  Completion(Definition& table, BindContext& context) : table_(table), context_(context) {
    const auto is_hidden = [](const ColumnDefinition& column) {
      return column.kind == ColumnKind::kHidden;
    };
    std::ranges::copy_if(table.columns, std::back_inserter(were_hidden_), is_hidden);
    std::erase_if(table.columns, is_hidden);
  }

  void run() {
    complete_columns();
    if (!table_.is_merge_tree() && (!table_.order_by.empty() || !table_.partition_by.empty() ||
                                    !table_.expiries.empty() || !table_.projections.empty()))
      fail(ErrorCode::kBadArguments,
           "Only the MergeTree engines have ORDER BY, PARTITION BY, TTL and projections.");
    if (!table_.partition_by.empty()) std::ignore = bind_key(table_.partition_by);
    table_.key.clear();
    for (const std::string& text : table_.order_by) add_key(text);
    check_engine();
    const bool rolls_up = std::ranges::any_of(
        table_.expiries, [](const sql::Expiry& rule) { return !rule.group_by.empty(); });
    if (rolls_up)
      hide({.name = "_rolled",
            .type = DataType::parse("SimpleAggregateFunction(min, UInt8)"),
            .id = kRolledId,
            .filler = std::uint64_t{0}});
    check_names();

    const TablePtr empty = with_parts(std::make_shared<const Definition>(table_), {});
    check_expiries(empty, context_);
    std::unordered_set<std::string_view> names;
    for (sql::Projection& projection : table_.projections) {
      if (!names.insert(projection.name).second)
        fail(ErrorCode::kBadArguments, "Two projections are named {}.", excerpt(projection.name));
      const std::string reason = why_not_incremental(
          std::get<sql::Select>(parse_stored(projection.query, context_).body), projection.query);
      if (!reason.empty())
        fail(ErrorCode::kNotImplemented, "The projection {} could differ from its query, since {}.",
             excerpt(projection.name), reason);
      std::ignore = bind_projection(projection, empty, context_);
      if (projection.id == 0) projection.id = ++table_.last_id;
    }
  }

 private:
  void check_names() const {
    std::unordered_set<std::string_view> names(kVirtualColumns.begin(), kVirtualColumns.end());
    if (!table_.takes_rows()) names.clear();
    for (const ColumnDefinition& column : table_.columns) {
      if (!names.insert(column.name).second)
        fail(ErrorCode::kDuplicateColumn, "Two columns are named {}.{}", excerpt(column.name),
             column.name.starts_with('_') ? " The table may have a hidden one." : "");
    }
  }

  void complete_columns() {
    if (table_.columns.size() > kMostColumns)
      fail(ErrorCode::kQueryTooBig, "A table may have at most {} columns.", kMostColumns);
    if (std::ranges::count(table_.columns, ColumnKind::kOrdinary, &ColumnDefinition::kind) == 0)
      fail(ErrorCode::kBadArguments, "A table needs a column that is not MATERIALIZED.");
    check_names();
    Schema plain;
    for (const ColumnDefinition& column : table_.columns) {
      if (column.default_text.empty()) plain.push_back({column.name, column.type});
    }
    const std::vector<ExpressionPtr> values = bind_row(table_, plain, context_);
    for (std::size_t i = 0; i < values.size(); ++i) {
      ColumnDefinition& column = table_.columns[i];
      if (column.type.is_nothing()) column.type = values[i]->type;
      if (column.id == 0) column.id = ++table_.last_id;
      if (column.type.is_state()) std::ignore = bind_state(column.type, context_.settings());
    }
  }

  /// It keeps the id that it had.
  void hide(ColumnDefinition column) {
    column.kind = ColumnKind::kHidden;
    const auto before = std::ranges::find(were_hidden_, column.name, &ColumnDefinition::name);
    if (column.id == 0) column.id = before != were_hidden_.end() ? before->id : ++table_.last_id;
    table_.columns.push_back(std::move(column));
  }

  ExpressionPtr bind_key(const std::string& text) {
    const ExpressionPtr value = bind_stored_value(table_, text, context_);
    if (!changing_function(text).empty() || value->type.is_state())
      fail(ErrorCode::kBadArguments,
           "{} cannot be a key. It must follow from its row alone, and be no aggregate's state.",
           excerpt(text));
    return value;
  }

  void add_key(const std::string& text) {
    const ExpressionPtr value = bind_key(text);
    if (!value->is_column()) hide({sql::normal_text(text), value->type, text});
    const ColumnDefinition& column =
        value->is_column() ? table_.columns[value->column] : table_.columns.back();
    if (table_.is_key(column))
      fail(ErrorCode::kBadArguments, "ORDER BY has {} twice.", excerpt(text));
    table_.key.push_back(column.id);
  }

  void require_type(std::size_t argument, bool (*fits)(const DataType&),
                    std::string_view wanted) const {
    const ColumnDefinition& column =
        table_.columns[table_.require_column(table_.engine_columns[argument])];
    if (!fits(column.type) || (column.type.nullable && table_.engine != Engine::kSumming))
      fail(ErrorCode::kBadArguments, "The column {} is {}, but the engine needs {}.",
           excerpt(column.name), column.type.name(), wanted);
  }

  static bool is_summable(const DataType& type) {
    return (type.is_number() && type.id != TypeId::kBool) || type.is_decimal() ||
           type.is_wide_integer();
  }

  void check_engine() {
    const std::size_t count = table_.engine_columns.size();
    const std::string_view name = sql::kEngineNames[static_cast<int>(table_.engine)];
    if (table_.engine == Engine::kReplacing) {
      check_argument_count(name, count, 0, 2);
      if (count > 0)
        require_type(
            0,
            [](const DataType& type) {
              return type.is_integer() || type.is_wide_integer() || type.is_temporal();
            },
            "an integer, a date or a time as the version");
      if (count > 1)
        require_type(
            1, [](const DataType& type) { return type.physical() == Physical::kUInt8; },
            "a UInt8 to mark deleted rows");
    } else if (table_.engine == Engine::kCollapsing) {
      check_argument_count(name, count, 1, 1);
      require_type(
          0, [](const DataType& type) { return type.id == TypeId::kInt8; }, "an Int8 as the sign");
      hide({.name = "_weight",
            .type = TypeId::kInt64,
            .default_text = fmt::format(
                "{0} + throwIf({0} NOT IN (1, -1), 'The sign of a row must be 1 or -1.')",
                as_name(table_.engine_columns[0])),
            .id = kWeightId});
    } else if (table_.engine != Engine::kSumming) {
      check_argument_count(name, count, 0, 0);
    }
    if (table_.aggregates_rows()) find_summed_columns();
  }

  void find_summed_columns() {
    const std::set<std::size_t> placing = placing_columns(table_, context_);
    for (std::size_t i = 0; i < table_.engine_columns.size(); ++i) {
      require_type(i, is_summable, "a number to sum");
      if (placing.contains(table_.position_of(table_.engine_columns[i])))
        fail(ErrorCode::kBadArguments, "The column {} is in a key, so it cannot be summed.",
             excerpt(table_.engine_columns[i]));
    }
    for (std::size_t i = 0, count = table_.columns.size(); i < count; ++i) {
      const ColumnDefinition column = table_.columns[i];
      const DataType& type = column.type;
      if (column.kind == ColumnKind::kHidden || placing.contains(i) || type.is_state()) continue;
      const bool is_listed = table_.engine_columns.empty() ||
                             std::ranges::count(table_.engine_columns, column.name) > 0;
      if (table_.engine == Engine::kSumming && type.is_array() && type.function.empty() &&
          column.name.find("Map.") != std::string::npos)
        fail(ErrorCode::kNotImplemented,
             "Summing the arrays of a ...Map, such as {}, is not supported. Use a column of type "
             "AggregateFunction(sumMap, ...).",
             excerpt(column.name));
      if (is_summable(type) &&
          (type.function.empty() ? table_.engine == Engine::kSumming && is_listed
                                 : equal_ignoring_case(type.function, "sum"))) {
        hide({.name = column.name + ".exact",
              .type = TypeId::kString,
              .id = exact_id(column.id),
              .filler = ""});
      } else if (!type.function.empty()) {
        const DataType result =
            bind_aggregate(AggregateName::parse(type.function), {&type, 1}, context_.settings())
                .result;
        if (result.plain() != type.plain())
          fail(ErrorCode::kBadArguments, "The column {} is {}, but its function gives {}.",
               excerpt(column.name), type.name(), result.name());
      }
    }
  }

  Definition& table_;
  BindContext& context_;
  std::vector<ColumnDefinition> were_hidden_;
};

}  // namespace

void complete_definition(Definition& table, BindContext& context) {
  Completion(table, context).run();
}

std::vector<ExpressionPtr> bind_row(const Definition& table, const Schema& given,
                                    BindContext& context) {
  std::unordered_map<std::string_view, ExpressionPtr> inputs;
  for (const Field& field : given)
    inputs.emplace(field.name, make_column(&field - given.data(), field.type, field.name));
  // A default sees the columns that have none, and the defaults before it.
  NamedValues row;
  std::vector<ExpressionPtr> values;
  for (const ColumnDefinition& column : table.columns) {
    ExpressionPtr& value = values.emplace_back(inputs[column.name]);
    if (!column.default_text.empty()) continue;
    if (!value) value = make_literal(default_value(column.type), column.type);
    row.emplace_back(column.name, value);
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const ColumnDefinition& column = table.columns[i];
    if (column.default_text.empty()) continue;
    if (!values[i] || values[i]->type != column.type) {
      ExpressionPtr usual = bind_stored_value(table, column.default_text, row, context);
      if (!column.type.is_nothing()) usual = make_data_cast(usual, column.type, context.settings());
      values[i] = values[i] ? make_call("coalesce", {values[i], usual}, context.settings()) : usual;
    }
    row.emplace_back(column.name, values[i]);
  }
  return values;
}

std::set<std::size_t> columns_in(const Definition& table, const std::string& text,
                                 BindContext& context) {
  std::set<std::size_t> positions;
  if (!text.empty())
    for_each_column(*bind_stored_value(table, text, context),
                    [&](const Expression& column) { positions.insert(column.column); });
  return positions;
}

std::set<std::size_t> placing_columns(const Definition& table, BindContext& context) {
  std::set<std::size_t> positions = columns_in(table, table.partition_by, context);
  for (const std::string& key : table.order_by) positions.merge(columns_in(table, key, context));
  if (table.chooses_rows() && !table.engine_columns.empty())
    positions.insert(table.position_of(table.engine_columns[0]));
  return positions;
}

}  // namespace tallystick
