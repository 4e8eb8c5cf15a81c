#include "formats/path_columns.h"

#include <fmt/format.h>
#include <ranges>

#include "base/percent_encoding.h"
#include "base/text.h"
#include "functions/cast.h"

namespace tallystick {
namespace {

DataType repeating_text() {
  DataType type = TypeId::kString;
  type.low_cardinality = true;
  return type;
}

std::vector<PathColumn> folder_texts(std::span<const std::string> paths) {
  std::vector<PathColumn> columns;
  for (std::size_t file = 0; file < paths.size(); ++file) {
    for (const auto part : std::string_view(paths[file]).substr(0, paths[file].rfind('/') + 1) |
                               std::views::split('/')) {
      const std::string_view folder(part.begin(), part.end());
      const std::size_t equals = folder.find('=');
      if (equals == 0 || equals == std::string_view::npos) continue;
      const std::string key(folder.substr(0, equals));
      auto column = std::ranges::find_if(columns, [&](const PathColumn& known) {
        return equal_ignoring_case(known.about.name, key);
      });
      if (column == columns.end())
        column = columns.insert(column, {{key}, std::vector<Value>(paths.size())});
      std::string text;
      append_percent_decoded(folder.substr(equals + 1), text);
      column->values[file] = text == "__HIVE_DEFAULT_PARTITION__" ? Value() : text;
    }
  }
  return columns;
}

/// The first type that prints each value as it was written.
DataType inferred_type(std::span<const Value> texts, const Settings& settings) {
  const bool has_nulls = std::ranges::any_of(texts, is_null);
  for (const DataType type : {TypeId::kInt64, TypeId::kDate}) {
    const auto is_kept = [&](const Value& text) {
      if (is_null(text)) return true;
      const ExpressionPtr value = convert_exactly(make_literal(text), type, settings);
      return value &&
             make_cast(value, TypeId::kString, CastMode::kExplicit, settings)->value == text;
    };
    if (std::ranges::all_of(texts, is_kept)) return type.or_null(has_nulls);
  }
  return repeating_text().or_null(has_nulls);
}

}  // namespace

std::vector<PathColumn> path_columns(const FileSet& set, std::span<const SourceColumn> stored) {
  const Settings& settings = set.context.settings();
  const auto find_stored = [&](const std::string& name) {
    return std::ranges::find_if(
        stored, [&](const SourceColumn& column) { return equal_ignoring_case(column.name, name); });
  };
  std::vector<PathColumn> columns;
  for (PathColumn& column : folder_texts(set.paths)) {
    const auto own = find_stored(column.about.name);
    const bool is_declared = own != stored.end() && own->refusal &&
                             own->refusal->code() == ErrorCode::kUnknownIdentifier;
    if (own != stored.end() && !is_declared) continue;
    column.about = is_declared
                       ? SourceColumn{own->name, own->type}
                       : SourceColumn{column.about.name, inferred_type(column.values, settings),
                                      set.request.structure.has_value()};
    for (std::size_t file = 0; file < set.paths.size() && !column.about.refusal; ++file) {
      try {
        column.values[file] =
            make_data_cast(make_literal(column.values[file]), column.about.type, settings)->value;
      } catch (const Error& error) {
        column.about.refusal.emplace(error.code(),
                                     fmt::format("{}, folder {}: {}", printable(set.paths[file]),
                                                 printable(column.about.name), error.what()));
      }
    }
    columns.push_back(std::move(column));
  }
  for (const std::string name : {"_file", "_path"}) {
    if (find_stored(name) != stored.end()) continue;
    PathColumn& column = columns.emplace_back(SourceColumn{name, repeating_text(), true});
    for (const std::string& path : set.paths)
      column.values.emplace_back(name == "_path" ? set.files.absolute(path)
                                                 : path.substr(path.rfind('/') + 1));
  }
  return columns;
}

}  // namespace tallystick
