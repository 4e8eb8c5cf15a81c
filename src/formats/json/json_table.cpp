#include <fmt/format.h>
#include <mutex>
#include <numeric>

#include "column/message.h"
#include "formats/json/decoder.h"
#include "formats/json/records.h"
#include "io/text_file.h"

namespace tallystick {

auto fields(MaybeConst<JsonForm> auto& form) {
  return std::tie(form.type, form.spelling, form.parts, form.is_open, form.doubt);
}

namespace {

// Types are inferred from the first rows of the first few files. The scan checks all the rest.
constexpr std::size_t kSampledFiles = 8;
constexpr std::size_t kSampleBytes = 256 << 10;
/// After this many restarts, one pass over all rows fixes all types.
constexpr std::size_t kMostRestarts = 2;

/// Adds the keys at any depth whose type the sample has settled, in lower case.
bool add_settled_names(const JsonForm& form, std::unordered_set<std::string>& names) {
  bool is_settled = !form.is_open && form.doubt.empty();
  for (std::size_t i = 0; i < form.parts.size(); ++i) {
    const bool has_type = add_settled_names(form.parts[i], names);
    if (has_type && form.type.is_tuple()) names.insert(to_lower(form.type.field_names[i]));
    is_settled = is_settled && (has_type || form.type.is_tuple());
  }
  return is_settled;
}

/// JSON objects as one table, with a column for each key.
class JsonTable final : public FileTable {
 public:
  explicit JsonTable(const FileSet& set)
      : set_(set), records_(set, true), structure_(records_.structure()) {
    conventions_.dates = date_order_of(set.context.settings());
    if (structure_) {
      DataType row = TypeId::kTuple;
      for (const auto& [name, type] : *structure_) {
        row.field_names.push_back(name);
        row.parts.push_back(type);
      }
      describe(JsonForm::of(row, conventions_.dates));
      return;
    }
    survey(kSampledFiles, kSampleBytes);
    if (columns_.empty() || lacks_a_mentioned_name()) survey_all();
    if (columns_.empty())
      fail(ErrorCode::kCannotInferStructure,
           "{}: The file is empty, or its rows have no keys. Give a structure to read it.",
           printable(set.paths[0]));
  }

  JsonTable(const FileSet& set, Unpacker& in) : set_(set), records_(set, true) {
    unpack(in, structure_, has_seen_all_);
    describe(unpacked<JsonForm>(in));
    for (const std::string& path : set.paths)
      check_unchanged(*open_text(set.files, path), unpacked<std::uint64_t>(in), path);
  }

  [[nodiscard]] Sharing sharing() const override { return Sharing::kByPart; }
  void pack(std::span<const std::size_t> files, std::span<const std::size_t>,
            Packer& out) const override {
    if (files.empty()) tallystick::pack(out, structure_, has_seen_all_, form_);
    for (const std::size_t file : files) tallystick::pack(out, records_.version(file));
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] std::size_t part_count(std::size_t file) const override {
    return records_.part_count(file);
  }
  [[nodiscard]] double guess_rows(std::size_t file) const override {
    return records_.guess_rows(file);
  }

  void restart() override {
    if (misfits_.empty()) return;
    for (const Buffer<char>& record : std::exchange(misfits_, {}))
      learn({record.data(), record.size()});
    ++restarts_ > kMostRestarts ? survey_all() : describe(shape_.form(conventions_));
  }

  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request,
                                           std::span<const FileSplit> splits) override {
    std::vector<DataType> types;
    types.reserve(request.columns.size());
    for (const std::size_t column : request.columns) types.push_back(columns_[column].type);
    return scan_records(records_, splits, std::move(types), [this, wanted = request.columns] {
      return set_.bad_rows->may_skip() ? make_checking_adder(wanted) : make_adder(wanted);
    });
  }

 private:
  AddRecord make_adder(std::vector<std::size_t> wanted) {
    return [this, wanted = std::move(wanted),
            minds_new_keys = !structure_ && set_.request.wants_all_columns,
            decoder = std::make_shared<JsonDecoder>(form_, !structure_, set_.context.settings(),
                                                    set_.format.has_strings)](
               std::string_view record, std::span<Column> columns) {
      try {
        decoder->add_record(record, wanted, minds_new_keys, columns);
      } catch (const TypeWidened& error) {
        if (has_seen_all_) throw Error(error.code(), error.what());
        simdjson::ondemand::parser parser;
        parse_record(parser, record, [](simdjson::ondemand::object row) { JsonShape().add(row); });
        const std::scoped_lock lock(mutex_);
        misfits_.emplace_back().append(record);
        throw;
      }
    };
  }

  /// A bad row adds nothing. All columns are read, so that each query skips the same rows.
  AddRecord make_checking_adder(const std::vector<std::size_t>& wanted) {
    std::vector<std::size_t> all(columns_.size());
    std::iota(all.begin(), all.end(), 0);
    return [wanted, add = make_adder(all),
            row = std::make_shared<std::vector<Column>>(columns_for(form_.type.parts))](
               std::string_view record, std::span<Column> columns) {
      for (Column& value : *row) value.clear();
      add(record, *row);
      for (std::size_t i = 0; i < wanted.size(); ++i) columns[i].append((*row)[wanted[i]].view());
    };
  }

  void learn(std::string_view record) {
    parse_record(parser_, record, [&](simdjson::ondemand::object row) { shape_.add(row); });
  }

  void survey(std::size_t files, std::size_t bytes_of_each) {
    for (std::size_t file = 0; file < std::min(files, set_.paths.size()); ++file) {
      std::size_t bytes = 0;
      const auto visit = [&](std::string_view record) {
        learn(record);
        bytes += record.size();
      };
      const auto goes_on = [&] {
        check_cancelled();
        return bytes < bytes_of_each;
      };
      for (std::size_t part = 0; part < part_count(file) && goes_on(); ++part)
        records_.read({file, part}, visit, goes_on);
    }
    describe(shape_.form(conventions_));
  }

  void survey_all() {
    survey(SIZE_MAX, SIZE_MAX);
    has_seen_all_ = true;
  }

  /// Such a name may be a key that first comes later.
  [[nodiscard]] bool lacks_a_mentioned_name() const {
    std::unordered_set<std::string> known = {"_file", "_path", to_lower(set_.format.name)};
    add_settled_names(form_, known);
    return std::ranges::any_of(set_.request.mentioned_names, [&](const std::string& name) {
      return !known.contains(name) && to_lower(set_.paths[0]).find(name + '=') == std::string::npos;
    });
  }

  void describe(JsonForm form) {
    form_ = std::move(form);
    columns_.clear();
    for (const JsonForm& part : form_.parts) {
      SourceColumn& column =
          columns_.emplace_back(form_.type.field_names[columns_.size()], part.type);
      column.is_unclear = !part.doubt.empty();
      if (column.type.is_string() && !structure_)
        column.note = fmt::format("The column {} is text because {}", printable(column.name),
                                  column.is_unclear ? part.doubt
                                                    : "it has strings, values of several kinds or "
                                                      "only nulls. A structure can convert them.");
    }
  }

  const FileSet& set_;
  Records records_;
  std::optional<Schema> structure_;
  Conventions conventions_;
  simdjson::ondemand::parser parser_;
  JsonShape shape_;
  JsonForm form_;
  std::vector<SourceColumn> columns_;
  bool has_seen_all_ = false;
  std::size_t restarts_ = 0;
  std::mutex mutex_;
  std::vector<Buffer<char>> misfits_;  ///< The rows that ended the last attempt.
};

}  // namespace

std::unique_ptr<FileTable> make_json_table(const FileSet& set) {
  return std::make_unique<JsonTable>(set);
}

std::unique_ptr<FileTable> unpack_json_table(const FileSet& set, Unpacker& in) {
  return std::make_unique<JsonTable>(set, in);
}

}  // namespace tallystick
