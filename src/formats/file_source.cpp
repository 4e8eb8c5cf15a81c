#include "formats/file_source.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/compression.h"
#include "formats/file_division.h"
#include "formats/path_columns.h"
#include "io/glob.h"

namespace tallystick {
namespace {

const Format& detect_format(const std::string& path, ReadableFiles& files) {
  if (const Format* format = format_of_path(path)) return *format;
  const std::unique_ptr<ReadableFile> file = files.open(path);
  std::string start(std::min<std::uint64_t>(8, file->size()), '\0');
  file->read(0, start);
  constexpr auto kStarts = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"PAR1", "Parquet"},
       {"{\"", "JSONEachRow"},
       {"ARROW1", "Arrow"},
       {"\xFF\xFF\xFF\xFF", "ArrowStream"}});
  for (const auto& [mark, name] : kStarts) {
    if (start.starts_with(mark)) return find_format(name);
  }
  return find_format("CSV");
}

const Format& choose_format(const FileRequest& request, std::span<const std::string> paths,
                            ReadableFiles& files) {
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

class FileSource final : public Source {
 public:
  FileSource(std::shared_ptr<FileSystem> owned, std::unique_ptr<ReadableFiles> files, FileSet set)
      : owned_(std::move(owned)),
        files_(std::move(files)),
        set_(std::move(set)),
        table_(make_file_table(set_)) {
    list_columns();
  }

  void restart() override {
    table_->restart();
    const std::span<const SourceColumn> stored = table_->columns();
    if (stored.size() != stored_count_) list_columns();
    for (std::size_t i = 0; i < stored.size(); ++i) {
      if (from_paths_[i] == nullptr) columns_[i] = stored[i];
    }
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }

  [[nodiscard]] double guess_rows() const override {
    double rows = 0;
    for (std::size_t file = 0; file < set_.paths.size(); ++file) rows += table_->guess_rows(file);
    return rows;
  }

  [[nodiscard]] const FileSet& set() const { return set_; }

  void settle(std::span<const std::size_t> columns) override {
    std::vector<std::size_t> stored(columns.begin(), columns.end());
    std::erase_if(stored, [&](std::size_t column) { return from_paths_[column] != nullptr; });
    table_->settle(stored);
    for (const std::size_t column : stored) columns_[column] = table_->columns()[column];
  }

  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    const FilesAsTable files{set_, *table_, from_paths_};
    return make_file_scan(files, request, files.splits_for(request));
  }

  [[nodiscard]] std::shared_ptr<const Division> divide(const ScanRequest& request) override {
    return divide_files({set_, *table_, from_paths_}, columns_, request);
  }

 private:
  void list_columns() {
    columns_.assign(table_->columns().begin(), table_->columns().end());
    stored_count_ = columns_.size();
    path_columns_ = path_columns(set_, columns_);
    from_paths_.assign(stored_count_, nullptr);
    for (const PathColumn& column : path_columns_) {
      const std::size_t place =
          std::ranges::find(columns_, column.about.name, &SourceColumn::name) - columns_.begin();
      columns_.resize(std::max(columns_.size(), place + 1));
      from_paths_.resize(columns_.size());
      columns_[place] = column.about;
      from_paths_[place] = &column;
    }
  }

  std::shared_ptr<FileSystem> owned_;  ///< What `files_` draws on, unless that outlives it.
  std::unique_ptr<ReadableFiles> files_;
  FileSet set_;
  std::unique_ptr<FileTable> table_;
  std::size_t stored_count_ = 0;
  std::vector<PathColumn> path_columns_;
  FromPaths from_paths_;
  std::vector<SourceColumn> columns_;
};

std::unique_ptr<Source> make_source(const FileRequest& request,
                                    std::unique_ptr<ReadableFiles> files,
                                    std::vector<std::string> paths, QueryContext& context,
                                    std::shared_ptr<FileSystem> owned = {}) {
  const Format& format = choose_format(request, paths, *files);
  FileSet set{*files, context, std::move(paths), format, request};
  return std::make_unique<FileSource>(std::move(owned), std::move(files), std::move(set));
}

std::unique_ptr<Source> make_glob_source(const FileRequest& request, FileSystem& files,
                                         QueryContext& context, std::shared_ptr<FileSystem> owned) {
  std::vector<std::string> paths = expand_glob(files, request.pattern);
  std::unique_ptr<ReadableFiles> expanded = with_expanded(files, paths, context);
  return make_source(request, std::move(expanded), std::move(paths), context, std::move(owned));
}

}  // namespace

void FileSet::for_each_file(const std::function<void(std::size_t)>& work) const {
  const auto task = [&](std::size_t, std::size_t file) {
    work(file);
    return true;
  };
  files.is_remote() ? context.run_downloads(paths.size(), task)
                    : context.run_tasks(paths.size(), task);
}

bool is_local_parquet(const Source& source) {
  const auto* files = dynamic_cast<const FileSource*>(&source);
  return files != nullptr && files->set().format.family == FormatFamily::kParquet &&
         !files->set().files.is_remote();
}

void check_unchanged(const ReadableFile& file, std::uint64_t version, const std::string& path) {
  if (file.version() != version) {
    fail(ErrorCode::kCannotReadFile, "{} changed while the query was reading it.", printable(path));
  }
}

std::unique_ptr<Source> make_file_source(const FileRequest& request, FileSystem& files,
                                         QueryContext& context) {
  return make_glob_source(request, files, context, nullptr);
}

std::unique_ptr<Source> make_file_source(const FileRequest& request,
                                         const std::shared_ptr<FileSystem>& files,
                                         QueryContext& context) {
  return make_glob_source(request, *files, context, files);
}

std::unique_ptr<Source> make_data_source(const FileRequest& request,
                                         std::unique_ptr<ReadableFiles> data,
                                         QueryContext& context) {
  return make_source(request, std::move(data), {request.pattern}, context);
}

}  // namespace tallystick
