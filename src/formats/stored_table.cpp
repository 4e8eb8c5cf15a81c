#include "formats/stored_table.h"

#include <fmt/format.h>

#include "base/text.h"
#include "column/encoding.h"
#include "column/message.h"
#include "functions/cast.h"

namespace tallystick {
namespace {

/// Tuples are widened by position, which is right only if their fields have the same names.
bool have_same_fields(const DataType& left, const DataType& right) {
  return left.field_names == right.field_names &&
         std::ranges::equal(left.parts, right.parts, have_same_fields);
}

}  // namespace

StoredTable::StoredTable(const FileSet& set,
                         const std::function<FileOutline(const std::string&)>& outline_of)
    : set_(set), outlines_(set.paths.size()) {
  set.for_each_file([&](std::size_t i) { outlines_[i] = outline_of(set.paths[i]); });
  ColumnMatcher matcher(set.request.structure);
  for (FileOutline& outline : outlines_) outline.positions = matcher.add_file(outline.names());
  for (const std::string& name : matcher.names()) {
    SourceColumn& column = columns_.emplace_back(name);
    const std::size_t number = columns_.size() - 1;
    if (set.request.structure) {
      column.type = (*set.request.structure)[number].type;
      check_presence(number, column);
    } else {
      widen(number, column);
    }
    if (!column.refusal) check_readable(number, column);
  }
}

FileTable::Sharing StoredTable::sharing() const {
  using enum FormatFamily;
  const FormatFamily family = set_.format.family;
  if (family == kParquet) return Sharing::kByPart;
  // In the others, a structure changes how the values are read.
  return family == kArrow || family == kArrowStream || family == kOrc ? Sharing::kByFile
                                                                      : Sharing::kNone;
}

void StoredTable::pack(std::span<const std::size_t> files, std::span<const std::size_t>,
                       Packer& out) const {
  for (const std::size_t file : files)
    tallystick::pack(out, outlines_[file].version, outlines_[file].positions);
}

void StoredTable::adopt(Unpacker& in) {
  for (std::size_t file = 0; file < outlines_.size(); ++file) {
    unpack(in, outlines_[file].version, outlines_[file].positions);
    check_unchanged(*set_.files.open(set_.paths[file]), outlines_[file].version, set_.paths[file]);
  }
}

void StoredTable::check_presence(std::size_t number, SourceColumn& column) const {
  const auto lacks = [&](const FileOutline& outline) { return outline.find(number) == nullptr; };
  const auto first = std::ranges::find_if(outlines_, lacks);
  if (first != outlines_.end() &&
      (!column.type.nullable || std::ranges::all_of(outlines_, lacks))) {
    column.refusal =
        missing_column(column.name, set_.paths[first - outlines_.begin()], first->names());
  }
}

void StoredTable::widen(std::size_t number, SourceColumn& column) const {
  std::optional<std::size_t> witness;  // The first file with values.
  bool has_nulls = false;
  for (std::size_t file = 0; file < outlines_.size(); ++file) {
    const StoredColumn* stored = outlines_[file].find(number);
    if (stored == nullptr || (stored->type && stored->type->is_nothing())) {
      has_nulls = true;
    } else if (!witness) {
      witness = file;
      column.type = stored->type.value_or(DataType());
    } else if (const StoredColumn& first = *outlines_[*witness].find(number);
               first.type || stored->type) {
      const auto wider = first.type && stored->type && have_same_fields(column.type, *stored->type)
                             ? widened_type(column.type, *stored->type)
                             : std::nullopt;
      if (!wider) {
        column.refusal.emplace(
            ErrorCode::kNoCommonType,
            printable(fmt::format(
                "The column {} is {} in {}, but {} in {}. Give a structure that both convert to.",
                column.name, first.type_name, set_.paths[*witness], stored->type_name,
                set_.paths[file])));
        return;
      }
      column.type = *wider;
    }
  }
  column.type = column.type.or_null(has_nulls && column.type.can_be_null());
}

void StoredTable::check_readable(std::size_t number, SourceColumn& column) const {
  for (std::size_t file = 0; file < outlines_.size() && !column.refusal; ++file) {
    const StoredColumn* stored = outlines_[file].find(number);
    if (stored == nullptr) continue;
    const auto refuse = [&](ErrorCode code, std::string_view reason) {
      column.refusal.emplace(code, printable(fmt::format("{}, column {}: {} {}.", set_.paths[file],
                                                         column.name, stored->type_name, reason)));
    };
    if (!stored->type) {
      refuse(ErrorCode::kNotImplemented, "is not supported");
    } else if (stored->type->is_nothing() && !column.type.nullable) {
      refuse(ErrorCode::kNullInPlainColumn, "does not fit a type that is not Nullable");
    }
  }
}

ExpressionPtr value_in_file(const SourceColumn& column, const StoredColumn* stored,
                            const Settings& settings) {
  const DataType own = stored != nullptr ? stored->type.value_or(DataType()) : DataType();
  const DataType& type = column.type;
  const ExpressionPtr value =
      own.is_nothing() ? make_literal(type.is_nested() ? default_value(type) : Value(), type)
                       : make_column(0, own, column.name);
  return value->type.or_null(type.nullable) == type ? value : make_data_cast(value, type, settings);
}

void rethrow_at(const std::string& place) {
  try {
    throw;
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", place, error.what());
  } catch (const std::exception& error) {
    fail(ErrorCode::kIncorrectData, "{}: The file is damaged. {}", place,
         printable(trim(error.what())));
  }
}

}  // namespace tallystick
