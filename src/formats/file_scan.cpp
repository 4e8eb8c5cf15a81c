#include "formats/file_scan.h"

#include "column/column.h"
#include "formats/pruning.h"

namespace tallystick {
namespace {

class FileReader final : public SplitReader {
 public:
  FileReader(const FileSet& set, std::span<const FileSplit> splits, const FromPaths& from_paths,
             std::unique_ptr<SplitReader> stored)
      : set_(set),
        splits_(splits),
        from_paths_(from_paths),
        stored_(std::move(stored)),
        rooms_(from_paths.size()) {
    batch_.columns.resize(from_paths.size());
  }

  bool read(std::size_t split, const BatchSink& sink) override {
    return stored_->read(split, [&](const Batch& stored) {
      if (splits_[split].file != file_) enter(splits_[split].file);
      batch_.rows = stored.rows;
      auto next = stored.columns.begin();
      for (std::size_t i = 0; i < from_paths_.size(); ++i) {
        Vector& vector = batch_.columns[i];
        vector =
            from_paths_[i] == nullptr ? *next++ : rooms_[i].value.view().repeated(stored.rows, id_);
        if (!set_.context.settings().use_dictionary_vectors)
          vector = flatten(vector, rooms_[i].flat);
      }
      return sink(batch_);
    });
  }

 private:
  struct Room {
    Column value;
    Column flat;
  };

  void enter(std::size_t file) {
    file_ = file;
    id_ = new_dictionary_id();
    for (std::size_t i = 0; i < from_paths_.size(); ++i) {
      if (from_paths_[i] == nullptr) continue;
      rooms_[i].value.reset(from_paths_[i]->about.type.physical());
      rooms_[i].value.append(from_paths_[i]->values[file]);
    }
  }

  const FileSet& set_;
  std::span<const FileSplit> splits_;
  const FromPaths& from_paths_;
  std::unique_ptr<SplitReader> stored_;
  std::vector<Room> rooms_;
  std::size_t file_ = SIZE_MAX;
  std::uint64_t id_ = 0;
  Batch batch_;
};

class FileScan final : public Scan {
 public:
  FileScan(const FilesAsTable& files, const ScanRequest& request, std::vector<FileSplit> splits)
      : set_(files.set),
        splits_(std::move(splits)),
        stored_(files.stored.scan(files.stored_part_of(request), splits_)) {
    for (const std::size_t column : request.columns)
      from_paths_.push_back(files.from_paths[column]);
  }

  [[nodiscard]] std::size_t split_count() const override { return splits_.size(); }
  [[nodiscard]] std::unique_ptr<SplitReader> make_reader() override {
    return std::make_unique<FileReader>(set_, splits_, from_paths_, stored_->make_reader());
  }

 private:
  const FileSet& set_;
  FromPaths from_paths_;
  std::vector<FileSplit> splits_;
  std::unique_ptr<Scan> stored_;
};

}  // namespace

std::vector<FileSplit> FilesAsTable::splits_for(const ScanRequest& request) const {
  std::vector<FileSplit> splits;
  for (std::size_t file = 0; file < set.paths.size(); ++file) {
    ValueRanges ranges;
    for (std::size_t i = 0; i < request.columns.size(); ++i) {
      const PathColumn* column = from_paths[request.columns[i]];
      if (column == nullptr) continue;
      const ExpressionPtr value = make_literal(column->values[file], column->about.type);
      ranges[request.ids[i]] = is_null(value->value) ? ValueRange{.has_only_nulls = true}
                                                     : ValueRange{value, value, false};
    }
    if (!may_pass(request.filter, ranges, set.context.settings())) continue;
    for (std::size_t part = 0; part < stored.part_count(file); ++part)
      splits.push_back({file, part});
  }
  return splits;
}

ScanRequest FilesAsTable::stored_part_of(const ScanRequest& request) const {
  ScanRequest part{{}, {}, request.filter};
  for (std::size_t i = 0; i < request.columns.size(); ++i) {
    if (from_paths[request.columns[i]] != nullptr) continue;
    part.columns.push_back(request.columns[i]);
    part.ids.push_back(request.ids[i]);
  }
  return part;
}

std::unique_ptr<FileTable> make_file_table(const FileSet& set) {
  switch (set.format.family) {
    case FormatFamily::kParquet:
      return make_parquet_table(set);
    case FormatFamily::kJsonRows:
      return make_json_table(set);
    case FormatFamily::kWholeLines:
      return make_lines_table(set);
    case FormatFamily::kValues:
      return make_values_table(set);
    case FormatFamily::kNative:
      return make_native_table(set);
    case FormatFamily::kRowBinary:
      return make_row_binary_table(set);
    case FormatFamily::kArrow:
    case FormatFamily::kArrowStream:
      return make_arrow_table(set);
    case FormatFamily::kOrc:
      return make_orc_table(set);
    default:
      return make_text_table(set);
  }
}

std::unique_ptr<Scan> make_file_scan(const FilesAsTable& files, const ScanRequest& request,
                                     std::vector<FileSplit> splits) {
  return std::make_unique<FileScan>(files, request, std::move(splits));
}

}  // namespace tallystick
