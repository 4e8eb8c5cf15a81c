#include "formats/text/layout.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>
#include "base/text.h"
#include "column/date_text.h"
#include "column/number_text.h"
#include "formats/text/evidence.h"
#include "formats/text/record_block.h"

namespace tallystick {
namespace {

constexpr std::size_t kSampleRecords = 100;
constexpr std::size_t kMostTitleRows = 20;
constexpr std::size_t kMostColumns = 100'000;

enum class Look : std::uint8_t { kGap, kValue, kText };

struct Sampled {
  std::string text;
  Look look;
  bool is_quoted;
  bool is_malformed;
};

struct Record {
  std::vector<Sampled> cells;
  std::size_t filled = 0;
  std::uint64_t offset = 0;
  std::uint64_t end = 0;
  bool follows_gap = false;
  bool is_spaced = false;  ///< A space follows each delimiter, as in a sentence.

  [[nodiscard]] bool fits(std::size_t width) const {
    return filled <= width && width <= cells.size();
  }
};

using Records = std::span<const Record>;

std::vector<Record> sample_records(const ReadableFile& file, const Dialect& dialect,
                                   const Settings& settings, std::size_t bytes) {
  std::vector<Record> records;
  RecordBlock block(settings);
  std::string room;
  bool follows_gap = false;
  for (std::uint64_t start = 0; start < file.size() && (start < bytes || records.size() < 3);) {
    check_cancelled();
    block.load(file, start, start + bytes, dialect);
    start = block.cut(start);
    block.for_each_record([&](const Grid& row, std::size_t width) {
      const std::size_t filled = RecordBlock::filled_width(row, width);
      const std::uint64_t offset = block.offset_of(row.field(0, 0));
      if (filled > 0 && width > kMostColumns) {
        throw TextError({ErrorCode::kIncorrectData, "A row may have at most 100000 fields."},
                        offset);
      }
      if (filled > 0) {
        const std::string_view last = row.field(0, width - 1);
        const std::uint64_t end = std::min(block.offset_of(last) + last.size() + 1, file.size());
        Record& record =
            records.emplace_back(Record{{}, filled, offset, end, follows_gap, filled > 1});
        for (std::size_t i = 0; i < width; ++i) {
          if (i > 0 && i < filled && !row.field(0, i).starts_with(' ')) record.is_spaced = false;
          const FieldText field = read_field(row.field(0, i), dialect, room);
          const std::string_view text = trim(field.text).substr(0, 1024);
          const Look look = means_missing(text) || is_placeholder(text)
                                ? Look::kGap
                                : (looks_like_value(text) ? Look::kValue : Look::kText);
          record.cells.push_back({std::string(text), look, field.is_quoted, field.is_malformed});
        }
      }
      follows_gap = filled == 0;
      return records.size() < kSampleRecords;
    });
  }
  return records;
}

/// Whether its values are years or dates that count up, as in the header of a cross table.
bool has_periods(const Record& record) {
  std::vector<std::int64_t> periods;
  for (const Sampled& cell : record.cells) {
    if (cell.look != Look::kValue) continue;
    const std::optional<WrittenTime> time = parse_written_time(cell.text, DateOrder::kDayFirst);
    const Int128 year = parse_integer(cell.text).value_or(0);
    if (!time && (year < 1900 || year > 2100)) return false;
    periods.push_back(time ? time->day : static_cast<std::int64_t>(year));
  }
  return periods.size() > 1 &&
         std::ranges::adjacent_find(periods, std::greater_equal()) == periods.end();
}

/// Whether all its cells are types, spelled as ClickHouse writes them.
bool has_type_names(const Record& record) {
  try {
    return record.filled > 1 &&
           std::ranges::all_of(
               std::span(record.cells).first(record.filled), [](const Sampled& cell) {
                 return cell.look == Look::kText && DataType::parse(cell.text).name() == cell.text;
               });
  } catch (const Error&) {
    return false;
  }
}

/// Whether the first record names the columns, going by the text alone.
FirstRow judge_by_content(Records records) {
  bool has_value = false;
  bool heads_values = false;
  bool recurs = false;
  for (std::size_t i = 0; i < records[0].cells.size(); ++i) {
    const Sampled& first = records[0].cells[i];
    has_value = has_value || first.look == Look::kValue;
    if (first.look != Look::kText) continue;
    int balance = 0;
    for (const Record& record : records.subspan(1)) {
      if (i >= record.cells.size() || record.cells[i].look == Look::kGap) continue;
      balance += record.cells[i].look == Look::kValue ? 2 : -1;
      recurs = recurs || record.cells[i].text == first.text;
    }
    heads_values = heads_values || balance > 0;
  }
  if (heads_values) return has_value ? FirstRow::kUnclear : FirstRow::kHeader;
  if (has_periods(records[0]) && records.size() > 1 &&
      std::ranges::all_of(records.subspan(1), [](const Record& record) {
        return !has_periods(record) && std::ranges::none_of(record.cells, [](const Sampled& cell) {
          return parse_written_time(cell.text, DateOrder::kDayFirst).has_value();
        });
      })) {
    return FirstRow::kUnclear;
  }
  return has_value || recurs ? FirstRow::kData : FirstRow::kUnclear;
}

/// The same, with what the query says.
FirstRow judge(Records records, const FileRequest& request) {
  std::unordered_set<std::string> cells;
  for (const Sampled& cell : records[0].cells) cells.insert(to_lower(cell.text));
  if (request.structure) {
    const std::size_t named = std::ranges::count_if(*request.structure, [&](const Field& field) {
      return cells.contains(to_lower(field.name));
    });
    const bool matches = named >= std::min(request.structure->size(), records[0].filled);
    return matches || (named > 0 && judge_by_content(records) == FirstRow::kHeader)
               ? FirstRow::kHeader
               : FirstRow::kData;
  }
  bool is_numbered = false;
  for (const std::string& name : request.mentioned_names) {
    if (cells.contains(name)) return FirstRow::kHeader;
    is_numbered = is_numbered || (name.size() > 1 && name[0] == 'c' &&
                                  std::ranges::all_of(name.substr(1), is_digit));
  }
  const FirstRow verdict = judge_by_content(records);
  return verdict == FirstRow::kUnclear && is_numbered ? FirstRow::kData : verdict;
}

std::size_t usual_width(Records records) {
  std::map<std::size_t, std::size_t> counts;
  std::size_t usual = records[0].cells.size();
  for (const Record& record : records) {
    if (++counts[record.cells.size()] >= counts[usual]) usual = record.cells.size();
  }
  return usual;
}

/// Rows are titles only if a header follows them, so that no data is passed over.
std::size_t count_titles(Records records, const FileRequest& request) {
  const std::size_t usual = usual_width(records);
  std::size_t fullest = 0;
  for (const Record& record : records) {
    if (record.cells.size() == usual) fullest = std::max(fullest, record.filled);
  }
  const auto is_named = [&](const Record& record) {
    return std::ranges::any_of(record.cells, [&](const Sampled& cell) {
      const auto is_field = [&](const Field& field) {
        return equal_ignoring_case(field.name, cell.text);
      };
      return request.structure ? std::ranges::any_of(*request.structure, is_field)
                               : request.mentioned_names.contains(to_lower(cell.text));
    });
  };
  // A word such as "pending" in a row of data can look like a name. A header has each name once.
  const auto is_header = [&](std::size_t i) {
    std::unordered_set<std::string_view> names;
    const auto is_new = [&](const Sampled& cell) {
      return cell.text.empty() || names.insert(cell.text).second;
    };
    return judge(records.subspan(i), request) == FirstRow::kHeader &&
           (is_named(records[i]) || std::ranges::all_of(records[i].cells, is_new));
  };
  const std::size_t limit = std::min(kMostTitleRows, records.size() - 1);
  const bool is_spaced =
      std::ranges::any_of(records.subspan(std::min<std::size_t>(limit, 3)), &Record::is_spaced);
  const auto is_like_title = [&](const Record& record) {
    if (record.is_spaced && !is_spaced) return !is_named(record);
    return record.filled < fullest && (record.cells.size() < usual || record.filled == 1);
  };

  std::size_t titles = 0;
  bool could_be_data = false;
  for (; titles < limit && is_like_title(records[titles]); ++titles)
    could_be_data = could_be_data || records[titles].cells.size() >= usual;

  // Rows of other shapes may stand above a gap, if that is not the file's usual spacing.
  const auto gap = static_cast<std::size_t>(
      std::ranges::find_if(records.subspan(1, limit), &Record::follows_gap) - records.begin());
  if (gap > titles && gap < limit && !records[gap + 1].follows_gap && is_header(gap) &&
      std::ranges::none_of(records.first(gap), is_named)) {
    const auto is_full = [&](const Record& record) {
      return record.fits(usual) && record.filled >= fullest;
    };
    if (is_named(records[gap]) || std::ranges::none_of(records.first(gap), is_full)) return gap;
    const auto is_all_text = [](const Record& record) {
      return std::ranges::count(record.cells, Look::kValue, &Sampled::look) == 0;
    };
    if (request.format == nullptr && std::ranges::all_of(records.first(gap + 1), is_all_text) &&
        std::ranges::none_of(records.subspan(gap + 1), is_all_text)) {
      throw TextError({ErrorCode::kCannotInferStructure,
                       "This row is ambiguous: it may be data, or a header below a title. Name a "
                       "column of the header in the query."},
                      records[gap].offset);
    }
  }
  if (titles == 0 || is_header(titles)) return titles;
  return !could_be_data && judge(records.subspan(titles), request) == FirstRow::kUnclear ? titles
                                                                                         : 0;
}

struct Candidate {
  Layout layout;
  /// Greater is likelier: has several columns, share of rows that fit, a header, share of values.
  std::tuple<bool, double, bool, double> score;
};

Candidate lay_out(Records all, const Dialect& dialect, const FileSet& set) {
  const Records records = all.subspan(count_titles(all, set.request));
  const Record& first = records[0];
  const std::size_t usual = usual_width(records);
  const std::size_t width = first.fits(usual) ? usual : first.cells.size();
  const bool has_types =
      records.size() > 2 && has_type_names(records[1]) && !has_type_names(records[2]);
  const std::size_t header_rows =
      std::min<std::size_t>(std::max(set.format.header_rows, has_types ? 2 : 1), records.size());

  Layout layout{dialect, set.format.header_rows > 0 || has_types ? FirstRow::kHeader
                                                                 : judge(records, set.request)};
  layout.start = &first == all.data() ? 0 : first.offset;
  layout.after_header = records[header_rows - 1].end;
  for (std::size_t i = 0; i < width; ++i) layout.first_fields.push_back(first.cells[i].text);
  for (std::size_t i = 0; header_rows > 1 && i < records[1].filled; ++i)
    layout.type_names.push_back(records[1].cells[i].text);

  double fitting = 0;
  double values = 0;
  for (const Record& record : records) {
    if (!record.fits(width) || std::ranges::any_of(record.cells, &Sampled::is_malformed)) continue;
    fitting += 1;
    values += static_cast<double>(std::ranges::count(record.cells, Look::kValue, &Sampled::look)) /
              static_cast<double>(width);
  }
  const auto count = static_cast<double>(records.size());
  return {layout,
          {width > 1, fitting / count, judge(records, set.request) == FirstRow::kHeader,
           values / count}};
}

/// Spreadsheets quote TSV as they do CSV. In ClickHouse's TSV a quote is text, so it takes more
/// than one quoted field to tell: quotes that are needed, or a whole row or column of them.
bool is_quoted_like_csv(Records records) {
  bool is_needed = false;
  std::vector<bool> is_column_quoted(usual_width(records), records.size() > 2);
  for (const Record& record : records) {
    for (std::size_t i = 0; i < record.cells.size(); ++i) {
      const Sampled& cell = record.cells[i];
      if (cell.is_malformed) return false;
      is_needed =
          is_needed || (cell.is_quoted && cell.text.find_first_of("\t\n\"") != std::string::npos);
      if (&record != records.data() && i < is_column_quoted.size() && !cell.is_quoted)
        is_column_quoted[i] = false;
    }
  }
  return is_needed || std::ranges::count(is_column_quoted, true) > 0 ||
         (records[0].cells.size() > 1 &&
          std::ranges::all_of(records[0].cells, &Sampled::is_quoted));
}

std::vector<Dialect> candidate_dialects(const ReadableFile& file, const FileSet& set,
                                        std::size_t sample_bytes) {
  std::string start(std::min<std::uint64_t>(file.size(), sample_bytes), '\0');
  file.read(0, start);
  const auto has = [&](char c) { return start.find(c) != std::string::npos; };
  if (start.find('\0') < start.find('\n') && !set.request.structure) {
    throw TextError({ErrorCode::kIncorrectData,
                     "The file holds bytes of the value 0, so it is not CSV or TSV. "
                     "It may be Parquet, compressed, or UTF-16 with no byte order mark."},
                    0);
  }
  const bool may_cut_crlf = start.size() < file.size() && start.find('\r') == start.size() - 1;
  const char line_end = has('\r') && !has('\n') && !may_cut_crlf ? '\r' : '\n';
  const Settings& settings = set.context.settings();
  if (set.format.family == FormatFamily::kTabSeparated) {
    const Dialect quoted{'\t', line_end, true, false, false};
    try {
      if (!set.format.is_raw && has('"') &&
          is_quoted_like_csv(sample_records(file, quoted, settings, sample_bytes)))
        return {quoted};
    } catch (const TextError&) {  // NOLINT(bugprone-empty-catch): a quote that stays open is text.
    }
    return {{'\t', line_end, false, !set.format.is_raw, false}};
  }
  if (!settings.format_csv_delimiter.empty()) return {{settings.format_csv_delimiter[0], line_end}};
  // The comma is last, because it also stands in text and in numbers.
  std::vector<Dialect> dialects;
  for (const char delimiter : {'\t', ';', '|', ','}) {
    if (has(delimiter) || delimiter == ',') dialects.push_back({delimiter, line_end});
  }
  return dialects;
}

/// A header that is all of the file, with no line end, and with numbers among too many names.
bool has_lost_line_ends(const Layout& layout, const ReadableFile& file, const FileSet& set) {
  if (set.format.header_rows == 0 || !set.request.structure || layout.after_header < file.size() ||
      layout.first_fields.size() <= set.request.structure->size())
    return false;
  char last = 0;
  file.read(file.size() - 1, {&last, 1});
  return last != layout.dialect.line_end &&
         std::ranges::any_of(layout.first_fields, [](const std::string& name) {
           return !name.empty() && is_digit(name[0]);
         });
}

}  // namespace

Layout detect_layout(const ReadableFile& file, const FileSet& set, std::size_t sample_bytes) {
  const Settings& settings = set.context.settings();
  std::optional<Candidate> best;
  std::optional<TextError> error;
  bool has_commas = false;
  char rival = 0;
  const auto consider = [&](const Dialect& dialect) {
    try {
      const std::vector<Record> records = sample_records(file, dialect, settings, sample_bytes);
      if (records.empty()) throw TextError({ErrorCode::kIncorrectData, "The file is empty."}, 0);
      Candidate candidate = lay_out(records, dialect, set);
      has_commas = dialect.delimiter == ',' && usual_width(records) > 1;
      if (best && candidate.score == best->score) rival = dialect.delimiter;
      if (!best || candidate.score > best->score ||
          (!std::get<0>(best->score) && dialect.delimiter == ',')) {
        best = std::move(candidate);
        rival = 0;
      }
    } catch (const TextError& thrown) {
      if (!error || dialect.delimiter == ',') error = thrown;
    }
  };
  for (const Dialect& dialect : candidate_dialects(file, set, sample_bytes)) consider(dialect);
  if (error && (!best || !std::get<0>(best->score))) throw TextError(*error);
  if (!best) broken_invariant();
  if (has_lost_line_ends(best->layout, file, set))
    throw TextError({ErrorCode::kIncorrectData,
                     "The header is the only line, and has values in it. If curl has sent it, use "
                     "--data-binary, since -d drops the ends of lines."},
                    0);
  // Tabs hardly stand in text, and semicolons go with decimal commas.
  if (const char chosen = best->layout.dialect.delimiter;
      rival != 0 && std::get<0>(best->score) && chosen != '\t' &&
      (chosen != ';' || std::get<3>(best->score) == 0)) {
    throw TextError(
        {ErrorCode::kCannotInferStructure,
         fmt::format(
             "The separator is ambiguous: it may be '{}' or '{}'. Set format_csv_delimiter.",
             chosen, rival)},
        0);
  }
  if (has_commas && !std::get<0>(best->score) && settings.format_csv_delimiter.empty()) {
    // One column with decimal commas, as in "amount", "12,5". Any other row with commas is ragged.
    Dialect single = best->layout.dialect;
    single.delimiter = single.line_end;
    const std::vector<Record> records = sample_records(file, single, settings, sample_bytes);
    if (std::ranges::none_of(Records(records).subspan(1), [](const Record& record) {
          return record.cells[0].look == Look::kText;
        })) {
      return lay_out(records, single, set).layout;
    }
  }
  return best->layout;
}

}  // namespace tallystick
