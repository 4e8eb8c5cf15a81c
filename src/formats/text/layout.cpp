#include "formats/text/layout.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"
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
        Record& record = records.emplace_back(Record{{}, filled, offset, end, follows_gap});
        for (std::size_t i = 0; i < width; ++i) {
          const FieldText field = read_field(row.field(0, i), dialect, room);
          const std::string_view text = trim(field.text).substr(0, 1024);
          const Look look = means_missing(text)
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
  const auto is_header = [&](std::size_t i) {
    return judge(records.subspan(i), request) == FirstRow::kHeader;
  };
  const std::size_t limit = std::min(kMostTitleRows, records.size() - 1);

  std::size_t narrow = 0;
  bool could_be_data = false;
  for (; narrow < limit; ++narrow) {
    const Record& record = records[narrow];
    if (record.filled >= fullest || (record.cells.size() >= usual && record.filled > 1)) break;
    could_be_data = could_be_data || record.cells.size() >= usual;
  }
  // A title of any shape may stand above a gap, if that is not the file's usual spacing.
  const auto gap =
      std::ranges::find_if(records.subspan(1, limit), &Record::follows_gap) - records.begin();
  const auto above = static_cast<std::size_t>(gap);
  if (above > narrow && above < limit && !records[above + 1].follows_gap && is_header(above)) {
    const auto is_named = [&](const Sampled& cell) {
      return request.mentioned_names.contains(to_lower(cell.text));
    };
    const auto has_name = [&](const Record& record) {
      return std::ranges::any_of(record.cells, is_named);
    };
    const bool is_unique =
        std::ranges::none_of(records.subspan(above + 1), [&](const Record& record) {
          return std::ranges::all_of(record.cells,
                                     [](const Sampled& cell) { return cell.look == Look::kText; });
        });
    if (has_name(records[above]) ||
        (is_unique && std::ranges::none_of(records.first(above), has_name)))
      return above;
  }
  if (narrow == 0 || is_header(narrow)) return narrow;
  return !could_be_data && judge(records.subspan(narrow), request) == FirstRow::kUnclear ? narrow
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
  const std::size_t header_rows =
      std::min<std::size_t>(std::max(set.format.header_rows, 1), records.size());

  Layout layout{dialect,
                set.format.header_rows > 0 ? FirstRow::kHeader : judge(records, set.request)};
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
                     "The file has zero bytes in it, so it is not CSV or TSV. "
                     "It may be compressed, or UTF-16 with no byte order mark."},
                    0);
  }
  const char line_end = has('\r') && !has('\n') ? '\r' : '\n';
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

}  // namespace

Layout detect_layout(const ReadableFile& file, const FileSet& set, std::size_t sample_bytes) {
  const Settings& settings = set.context.settings();
  std::optional<Candidate> best;
  std::optional<TextError> error;
  bool has_commas = false;
  const auto consider = [&](const Dialect& dialect) {
    try {
      const std::vector<Record> records = sample_records(file, dialect, settings, sample_bytes);
      if (records.empty()) throw TextError({ErrorCode::kIncorrectData, "The file is empty."}, 0);
      Candidate candidate = lay_out(records, dialect, set);
      has_commas = dialect.delimiter == ',' && usual_width(records) > 1;
      if (!best || candidate.score > best->score ||
          (!std::get<0>(best->score) && dialect.delimiter == ','))
        best = std::move(candidate);
    } catch (const TextError& thrown) {
      if (!error || dialect.delimiter == ',') error = thrown;
    }
  };
  for (const Dialect& dialect : candidate_dialects(file, set, sample_bytes)) consider(dialect);
  if (error && (!best || !std::get<0>(best->score))) throw TextError(*error);
  if (!best) broken_invariant();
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
