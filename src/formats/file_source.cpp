#include "formats/file_source.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/file_table.h"
#include "formats/pruning.h"
#include "io/glob.h"

namespace tallystick {
namespace {

std::string virtual_value(const std::string& column, const FileSet& set, std::size_t file) {
  const std::string& path = set.paths[file];
  return column == "_path" ? set.files.absolute(path) : path.substr(path.rfind('/') + 1);
}

const Format& detect_format(const std::string& path, FileSystem& files) {
  if (const Format* format = format_of_path(path)) return *format;
  const std::unique_ptr<ReadableFile> file = files.open(path);
  std::string start(std::min<std::uint64_t>(4, file->size()), '\0');
  file->read(0, start);
  return find_format(start == "PAR1" ? "Parquet" : "CSV");
}

const Format& choose_format(const FileRequest& request, std::span<const std::string> paths,
                            FileSystem& files) {
  const Format& format =
      request.format != nullptr ? *request.format : detect_format(paths[0], files);
  for (const std::string& path : paths) {
    const Format* own = format_of_path(path);
    if (request.format == nullptr && own != nullptr && own != &format) {
      fail(ErrorCode::kBadArguments, "{} is {}, but {} is {}. Narrow the pattern to one format.",
           printable(paths[0]), format.name, printable(path), own->name);
    }
  }
  if (format.family == FormatFamily::kOutputOnly) {
    fail(ErrorCode::kNotImplemented, "{}: reading {} is not supported.", printable(paths[0]),
         format.name);
  }
  return format;
}

/// The virtual column at each place of a batch, or nothing where a stored one stands.
using VirtualNames = std::vector<std::string>;

class FileReader final : public SplitReader {
 public:
  FileReader(const FileSet& set, std::span<const FileSplit> splits, const VirtualNames& names,
             std::unique_ptr<SplitReader> stored)
      : set_(set),
        splits_(splits),
        names_(names),
        stored_(std::move(stored)),
        rooms_(names.size()) {
    batch_.columns.resize(names.size());
  }

  bool read(std::size_t split, const BatchSink& sink) override {
    return stored_->read(split, [&](const Batch& stored) {
      if (splits_[split].file != file_) enter(splits_[split].file);
      batch_.rows = stored.rows;
      auto next = stored.columns.begin();
      for (std::size_t i = 0; i < names_.size(); ++i) {
        Vector& vector = batch_.columns[i];
        vector = names_[i].empty() ? *next++ : rooms_[i].value.view().repeated(stored.rows, id_);
        if (!set_.context.settings().use_dictionary_vectors)
          vector = flatten(vector, rooms_[i].flat);
      }
      return sink(batch_);
    });
  }

 private:
  struct Room {
    Column value{Physical::kString};
    Column flat;
  };

  void enter(std::size_t file) {
    file_ = file;
    id_ = new_dictionary_id();
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (names_[i].empty()) continue;
      rooms_[i].value.clear();
      rooms_[i].value.append(virtual_value(names_[i], set_, file));
    }
  }

  const FileSet& set_;
  std::span<const FileSplit> splits_;
  const VirtualNames& names_;
  std::unique_ptr<SplitReader> stored_;
  std::vector<Room> rooms_;
  std::size_t file_ = SIZE_MAX;
  std::uint64_t id_ = 0;
  Batch batch_;
};

class FileScan final : public Scan {
 public:
  FileScan(const FileSet& set, FileTable& table, std::span<const SourceColumn> columns,
           const ScanRequest& request)
      : set_(set) {
    ScanRequest stored{{}, {}, request.filter};
    for (std::size_t i = 0; i < request.columns.size(); ++i) {
      const SourceColumn& column = columns[request.columns[i]];
      names_.push_back(column.is_virtual ? column.name : "");
      if (column.is_virtual) continue;
      stored.columns.push_back(request.columns[i]);
      stored.ids.push_back(request.ids[i]);
    }
    for (std::size_t file = 0; file < set.paths.size(); ++file) {
      ValueRanges ranges;
      for (std::size_t i = 0; i < names_.size(); ++i) {
        if (names_[i].empty()) continue;
        const ExpressionPtr value = make_literal(virtual_value(names_[i], set, file));
        ranges[request.ids[i]] = {value, value, false};
      }
      if (!may_pass(request.filter, ranges, set.context.settings())) continue;
      for (std::size_t part = 0; part < table.part_count(file); ++part)
        splits_.push_back({file, part});
    }
    stored_ = table.scan(stored, splits_);
  }

  [[nodiscard]] std::size_t split_count() const override { return splits_.size(); }
  [[nodiscard]] std::unique_ptr<SplitReader> make_reader() override {
    return std::make_unique<FileReader>(set_, splits_, names_, stored_->make_reader());
  }

 private:
  const FileSet& set_;
  VirtualNames names_;
  std::vector<FileSplit> splits_;
  std::unique_ptr<Scan> stored_;
};

class FileSource final : public Source {
 public:
  explicit FileSource(FileSet set)
      : set_(std::move(set)),
        table_(set_.format.family == FormatFamily::kParquet ? make_parquet_table(set_)
                                                            : make_text_table(set_)),
        columns_(table_->columns().begin(), table_->columns().end()) {
    DataType type = TypeId::kString;
    type.low_cardinality = true;
    for (const char* name : {"_file", "_path"}) {
      if (std::ranges::find(columns_, name, &SourceColumn::name) == columns_.end()) {
        columns_.push_back({name, type, true});
      }
    }
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }

  void settle(std::span<const std::size_t> columns) override {
    std::vector<std::size_t> stored(columns.begin(), columns.end());
    std::erase_if(stored, [&](std::size_t column) { return columns_[column].is_virtual; });
    table_->settle(stored);
    for (const std::size_t column : stored) columns_[column] = table_->columns()[column];
  }

  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    return std::make_unique<FileScan>(set_, *table_, columns_, request);
  }

 private:
  FileSet set_;
  std::unique_ptr<FileTable> table_;
  std::vector<SourceColumn> columns_;
};

}  // namespace

void check_unchanged(const ReadableFile& file, std::uint64_t version, const std::string& path) {
  if (file.version() != version) {
    fail(ErrorCode::kCannotReadFile, "{} changed while the query was reading it.", printable(path));
  }
}

std::unique_ptr<Source> make_file_source(const FileRequest& request, FileSystem& files,
                                         QueryContext& context) {
  std::vector<std::string> paths = expand_glob(files, request.pattern);
  const Format& format = choose_format(request, paths, files);
  return std::make_unique<FileSource>(FileSet{files, context, std::move(paths), format, request});
}

}  // namespace tallystick
