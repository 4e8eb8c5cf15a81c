#include "formats/file_division.h"

#include <algorithm>

#include "base/hash.h"
#include "column/message.h"
#include "formats/compression.h"
#include "formats/stored_table.h"

namespace tallystick {

auto fields(MaybeConst<AwsKeys> auto& keys) { return std::tie(keys.key, keys.secret, keys.token); }
auto fields(MaybeConst<FileOrigin> auto& origin) {
  return std::tie(origin.kind, origin.access.url, origin.access.keys, origin.access.headers);
}

namespace {

struct Head {
  FileOrigin origin;
  std::string format;
  std::optional<Schema> structure;
  bool wants_all_columns = false;
  Schema columns;
  std::size_t stored_count = 0;
  std::vector<std::size_t> from_paths;  ///< Those of the wanted columns that are.
  std::string of_table;
};

struct Piece {
  std::size_t file = 0;
  std::string path;
  std::vector<Value> from_path;
  std::string of_table;
  std::size_t first_part = 0;
  std::size_t end_part = 0;
};

auto fields(MaybeConst<Head> auto& head) {
  return std::tie(head.origin, head.format, head.structure, head.wants_all_columns, head.columns,
                  head.stored_count, head.from_paths, head.of_table);
}
auto fields(MaybeConst<Piece> auto& piece) {
  return std::tie(piece.file, piece.path, piece.from_path, piece.of_table, piece.first_part,
                  piece.end_part);
}

std::string packed_by(const FileTable& table, std::span<const std::size_t> files,
                      std::span<const std::size_t> columns) {
  Packer out;
  table.pack(files, columns, out);
  return out.release();
}

std::shared_ptr<FileSystem> reach(const FileOrigin& origin, const Settings& settings) {
  if (origin.kind == FileOrigin::Kind::kLocal) return make_local_file_system();
  return origin.kind == FileOrigin::Kind::kS3
             ? open_s3(origin.access, settings).files
             : open_url(origin.access.url, origin.access.headers, settings).files;
}

class GivenFiles final : public Source {
 public:
  GivenFiles(Head head, Unpacker pieces, QueryContext& context)
      : files_(reach(head.origin, context.settings())),
        set_{*files_, context, {}, find_format(head.format)},
        path_columns_(head.from_paths.size()),
        from_paths_(head.columns.size()) {
    set_.request = {.format = &set_.format,
                    .structure = head.structure,
                    .wants_all_columns = head.wants_all_columns};
    for (const auto& [name, type] : head.columns) columns_.push_back({name, type});
    for (std::size_t i = 0; i < path_columns_.size(); ++i) {
      path_columns_[i].about = columns_[head.from_paths[i]];
      from_paths_[head.from_paths[i]] = &path_columns_[i];
    }
    for (std::size_t last_file = SIZE_MAX; !pieces.is_at_end();) {
      const auto piece = unpacked<Piece>(pieces);
      if (std::exchange(last_file, piece.file) != piece.file) {
        set_.paths.push_back(piece.path);
        head.of_table += piece.of_table;
        for (std::size_t i = 0; i < path_columns_.size(); ++i)
          path_columns_[i].values.push_back(piece.from_path[i]);
      }
      for (std::size_t part = piece.first_part; part < piece.end_part; ++part)
        splits_.push_back({set_.paths.size() - 1, part});
    }
    open_table(head);
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] double guess_rows() const override { return 0; }
  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    return make_file_scan({set_, *table_, from_paths_}, request, splits_);
  }

 private:
  void open_table(const Head& head) {
    Unpacker in(head.of_table);
    const FormatFamily family = set_.format.family;
    if (family == FormatFamily::kJsonRows) {
      table_ = unpack_json_table(set_, in);
    } else if (family == FormatFamily::kCsv || family == FormatFamily::kTabSeparated) {
      table_ = unpack_text_table(set_, in);
    } else {
      const std::span stored = std::span(head.columns).first(head.stored_count);
      set_.request.structure.emplace(stored.begin(), stored.end());
      table_ = make_file_table(set_);
      dynamic_cast<StoredTable&>(*table_).adopt(in);
    }
  }

  std::shared_ptr<FileSystem> files_;
  FileSet set_;
  std::vector<SourceColumn> columns_;
  std::vector<PathColumn> path_columns_;
  FromPaths from_paths_;
  std::vector<FileSplit> splits_;
  std::unique_ptr<FileTable> table_;
};

Head head_of(const FilesAsTable& files, std::span<const SourceColumn> columns,
             const ScanRequest& request) {
  const FileRequest& asked = files.set.request;
  Head head{*asked.origin, std::string(files.set.format.name), asked.structure,
            asked.wants_all_columns};
  for (const SourceColumn& column : columns) head.columns.push_back({column.name, column.type});
  head.stored_count = files.stored.columns().size();
  std::ranges::copy_if(request.columns, std::back_inserter(head.from_paths),
                       [&](std::size_t column) { return files.from_paths[column] != nullptr; });
  head.of_table = packed_by(files.stored, {}, files.stored_part_of(request).columns);
  return head;
}

}  // namespace

std::shared_ptr<const Division> divide_files(const FilesAsTable& files,
                                             std::span<const SourceColumn> columns,
                                             const ScanRequest& request) {
  const FileSet& set = files.set;
  const FileTable::Sharing sharing = files.stored.sharing();
  // Bad rows are counted in one place, and compressed files have been expanded here already.
  const auto is_compressed = [](const std::string& path) {
    return without_compression(path) != path;
  };
  if (!set.request.origin || sharing == FileTable::Sharing::kNone || set.bad_rows->may_skip() ||
      std::ranges::any_of(set.paths, is_compressed))
    return nullptr;

  const Head head = head_of(files, columns, request);
  const std::vector<FileSplit> splits = files.splits_for(request);
  const auto rows_of = [&](FileSplit split) {
    return files.stored.guess_rows(split.file) /
           static_cast<double>(files.stored.part_count(split.file));
  };
  double all_rows = 0;
  for (const FileSplit split : splits) all_rows += rows_of(split);
  const double piece_rows = Division::piece_rows(all_rows, set.context.settings());

  const auto division = std::make_shared<Division>(Division::Kind::kFiles, packed(head));
  std::vector<std::size_t> starts = {0};
  for (std::size_t next = 0; next < splits.size(); starts.push_back(next)) {
    const auto [file, first_part] = splits[next];
    const std::string& path = set.paths[file];
    Piece piece{file,
                head.origin.kind == FileOrigin::Kind::kLocal ? set.files.absolute(path) : path,
                {},
                packed_by(files.stored, {&file, 1}, {}),
                first_part};
    for (const std::size_t column : head.from_paths)
      piece.from_path.push_back(files.from_paths[column]->values[file]);
    double rows = 0;
    do {
      rows += rows_of(splits[next]);
      piece.end_part = splits[next++].part + 1;
    } while (next < splits.size() && splits[next].file == file &&
             (rows < piece_rows || sharing == FileTable::Sharing::kByFile));
    division->pieces.push_back({packed(piece), rows, stable_hash(piece.path, first_part)});
  }
  division->scan_here = [files, request, splits, starts](std::size_t first, std::size_t end) {
    return make_file_scan(files, request,
                          {splits.begin() + static_cast<std::ptrdiff_t>(starts[first]),
                           splits.begin() + static_cast<std::ptrdiff_t>(starts[end])});
  };
  return division;
}

std::unique_ptr<Source> unpack_files(std::string_view head, std::string_view pieces,
                                     QueryContext& context) {
  Unpacker in(head);
  return std::make_unique<GivenFiles>(unpacked<Head>(in), Unpacker(pieces), context);
}

}  // namespace tallystick
