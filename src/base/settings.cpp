#include "base/settings.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace tallystick {
namespace {

constexpr std::uint64_t kMostThreads = 1024;

constexpr auto kDefinitions = std::to_array<SettingDefinition>({
    {"max_threads", &Settings::max_threads, "Threads for one query. 0 is one for each core."},
    {"max_memory_usage", &Settings::max_memory_usage,
     "Bytes for one query, such as 500000000 or '2Gi'. 0 is three quarters of the memory."},
    {"max_bytes_before_external_group_by", &Settings::max_bytes_before_external_group_by,
     "Makes a grouping spill sooner than max_memory_usage does."},
    {"max_bytes_before_external_sort", &Settings::max_bytes_before_external_sort,
     "The same for a sort."},
    {"max_bytes_before_external_join", &Settings::max_bytes_before_external_join,
     "The same for the right side of a join."},
    {"tmp_path", &Settings::tmp_path, "The folder to spill to. Empty is TMPDIR, or else /var/tmp."},
    {"max_execution_time", &Settings::max_execution_time, "Seconds for one query. 0 is no limit."},
    {"strict_values", &Settings::strict_values,
     "0 lets sums and values that do not fit wrap around, and reads an empty cell as 0."},
    {"join_use_nulls", &Settings::join_use_nulls,
     "An outer join gives NULL for a missing row, and not 0 or ''."},
    {"session_timezone", &Settings::session_timezone,
     "The zone of times whose type names none. Empty is the machine's."},
    {"insert_deduplication_token", &Settings::insert_deduplication_token,
     "An insert is skipped if its table has had one with this token in the last seven days."},
    {"distributed_group_by_no_merge", &Settings::distributed_group_by_no_merge,
     "Unless it is 0, a grouping whose groups could span shards is an error."},
    {"min_rows_for_workers", &Settings::min_rows_for_workers,
     "With --ray, a scan of about this many rows or more runs on the cluster's workers."},
    {"readonly", &Settings::readonly,
     "Other than 0 refuses all that would change tables or files. It cannot be set back."},
    {"limit", &Settings::limit, "The most rows that a query gives, after its own LIMIT. 0 is all."},
    {"offset", &Settings::offset, "The rows that are skipped before those."},
    {"max_result_rows", &Settings::max_result_rows, "The most rows of a result. 0 is no limit."},
    {"result_overflow_mode", &Settings::result_overflow_mode,
     "'throw' makes more an error, and 'break' leaves them out."},
    {"additional_table_filters", &Settings::additional_table_filters,
     "A condition on every read of a table, as in {'hits': 'ms > 5'}."},
    {"enable_http_compression", &Settings::enable_http_compression,
     "1 compresses an answer as Accept-Encoding allows."},
    {"send_progress_in_http_headers", &Settings::send_progress_in_http_headers,
     "1 sends X-ClickHouse-Progress while a query runs."},
    {"http_headers_progress_interval_ms", &Settings::http_headers_progress_interval_ms,
     "The least time between two of those."},
    {"format_csv_delimiter", &Settings::format_csv_delimiter,
     "The separator of CSV. Empty detects it when reading, and writes a comma."},
    {"input_format_decimal_separator", &Settings::input_format_decimal_separator,
     "'.' or ',' in the numbers of text files. Empty detects it."},
    {"input_format_date_order", &Settings::input_format_date_order,
     "'DMY' or 'MDY' for dates such as 03/04/2024. Empty detects it."},
    {"input_format_skip_empty_rows", &Settings::input_format_skip_empty_rows,
     "0 reads a line of nothing but separators as a row."},
    {"input_format_null_as_default", &Settings::input_format_null_as_default,
     "1 reads a missing value as 0 or '' where the type is not Nullable."},
    {"input_format_allow_errors_num", &Settings::input_format_allow_errors_num,
     "So many bad rows of CSV, TSV or JSON are skipped, each with a warning."},
    {"engine_file_truncate_on_insert", &Settings::engine_file_truncate_on_insert,
     "1 makes INSERT INTO FUNCTION file() replace the file."},
    {"s3_truncate_on_insert", &Settings::s3_truncate_on_insert, "The same for s3()."},
    {"max_download_threads", &Settings::max_download_threads,
     "The most downloads of a scan at once. 0 is four for each thread, and at least 32."},
    {"http_max_tries", &Settings::http_max_tries,
     "How often s3() and url() try a request that may yet succeed."},
    {"http_receive_timeout", &Settings::http_receive_timeout,
     "Such a request has failed after so many seconds of silence. 0 is no limit."},
    {"max_http_get_redirects", &Settings::max_http_get_redirects,
     "How many redirects url() follows."},
    {"output_format_json_quote_64bit_integers", &Settings::output_format_json_quote_64bit_integers,
     "1 writes 64-bit integers as JSON strings."},
    {"output_format_write_statistics", &Settings::output_format_write_statistics,
     "1 ends the format JSON with the time and the rows read. A server starts with 1."},
    {"output_format_pretty_max_rows", &Settings::output_format_pretty_max_rows,
     "The most rows that the Pretty formats show."},
    {"use_simd_decoding", &Settings::use_simd_decoding,
     "Fast path: SIMD for Snappy, Parquet codes, text separators and patterns; short numbers; "
     "plain JSON rows."},
    {"use_dictionary_vectors", &Settings::use_dictionary_vectors,
     "Fast path: repeating values travel as dictionary codes."},
    {"use_runs", &Settings::use_runs, "Fast path: a long run of one value is handled at once."},
    {"use_array_grouping", &Settings::use_array_grouping,
     "Fast path: dictionary codes and small ranges find their group in an array, and their place "
     "in the list of an IN."},
    {"use_numeric_summary", &Settings::use_numeric_summary,
     "Fast path: count, sum, min, max and avg of a column share one pass."},
    {"use_statistics_pruning", &Settings::use_statistics_pruning,
     "Fast path: files, row groups and pages that cannot pass a filter or a join are not read, and "
     "a join drops such rows early."},
    {"use_filter_pushdown", &Settings::use_filter_pushdown,
     "Fast path: conditions move into subqueries and joins."},
    {"use_join_swapping", &Settings::use_join_swapping,
     "Fast path: a join holds its smaller side in memory."},
    {"use_semi_joins", &Settings::use_semi_joins,
     "Fast path: IN with a subquery in WHERE is a join, which can spill."},
    {"use_simplification", &Settings::use_simplification,
     "Fast path: algebra and division by a constant are simplified, subqueries are merged, and "
     "common expressions are shared."},
    {"use_top_n", &Settings::use_top_n,
     "Fast path: ORDER BY with LIMIT keeps only the best rows, and groups only those that can be "
     "among them."},
    {"use_partitioned_grouping", &Settings::use_partitioned_grouping,
     "Fast path: millions of groups are made one hash partition at a time, and distinct integers "
     "are kept as one word a row."},
    {"use_distinct_grouping", &Settings::use_distinct_grouping,
     "Fast path: uniqExact and -Distinct are a grouping on their arguments, which can spill."},
    {"use_streaming_grouping", &Settings::use_streaming_grouping,
     "Fast path: sorted rows are grouped as they pass."},
    {"use_merge_skipping", &Settings::use_merge_skipping,
     "Fast path: a table's rows are not merged where they do not overlap, or the query merges "
     "them."},
    {"use_rollups", &Settings::use_rollups,
     "Fast path: a projection or a view that is in step answers for its table."},
    {"use_read_ahead", &Settings::use_read_ahead,
     "Fast path: threads of their own download what a scan is going to read, and the next batch "
     "of a Kafka backlog."},
    {"use_workers", &Settings::use_workers,
     "Fast path: with --ray, the cluster's workers scan, group and write."},
});

/// These tune ClickHouse and cannot change a result.
constexpr auto kIgnored = std::to_array<std::string_view>({
    "allow_experimental_analyzer",
    "allow_experimental_correlated_subqueries",
    "allow_experimental_window_functions",
    "allow_suspicious_low_cardinality_types",
    "alter_sync",
    "async_insert",
    "async_insert_busy_timeout_ms",
    "cancel_http_readonly_queries_on_client_close",
    "connect_timeout",
    "http_send_timeout",
    "distributed_aggregation_memory_efficient",
    "distributed_ddl_task_timeout",
    "distributed_foreground_insert",
    "insert_distributed_sync",
    "optimize_distributed_group_by_sharding_key",
    "optimize_skip_unused_shards",
    "prefer_localhost_replica",
    "insert_quorum",
    "log_comment",
    "log_queries",
    "priority",
    "receive_timeout",
    "select_sequential_consistency",
    "send_timeout",
    "date_time_input_format",
    "enable_analyzer",
    "enable_optimize_predicate_expression",
    "group_by_two_level_threshold",
    "group_by_two_level_threshold_bytes",
    "input_format_parallel_parsing",
    "join_algorithm",
    "joined_subquery_requires_alias",
    "lightweight_deletes_sync",
    "max_block_size",
    "max_download_buffer_size",
    "max_insert_block_size",
    "max_partitions_per_insert_block",
    "max_insert_threads",
    "min_insert_block_size_bytes",
    "min_insert_block_size_rows",
    "mutations_sync",
    "optimize_aggregation_in_order",
    "optimize_move_to_prewhere",
    "optimize_read_in_order",
    "remote_filesystem_read_prefetch",
    "s3_max_connections",
    "s3_max_single_part_upload_size",
    "s3_min_upload_part_size",
    "send_logs_level",
    "use_query_cache",
});

/// Settings of ClickHouse that are accepted only with the value that says what we do.
constexpr auto kFixed = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"aggregate_functions_null_for_empty", "0"},
    {"cast_keep_nullable", "0"},
    {"count_distinct_implementation", "uniqExact"},
    {"date_time_output_format", "simple"},
    {"empty_result_for_aggregation_by_empty_set", "0"},
    {"enable_positional_arguments", "1"},
    {"extremes", "0"},
    {"distributed_product_mode", "global"},
    {"final", "1"},
    {"input_format_skip_unknown_fields", "1"},
    {"join_default_strictness", "ALL"},
    {"output_format_arrow_string_as_string", "1"},
    {"output_format_json_escape_forward_slashes", "1"},
    {"transform_null_in", "0"},
    {"union_default_mode", "DISTINCT"},
    {"wait_for_async_insert", "1"},
});

bool parse(std::string_view text, bool& value) {
  value = text == "1" || equal_ignoring_case(text, "true");
  return value || text == "0" || equal_ignoring_case(text, "false");
}

bool parse(std::string_view text, double& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() && value >= 0;
}

bool parse(std::string_view text, std::uint64_t& value) {
  if (text.ends_with('B')) text.remove_suffix(1);
  const bool binary = text.ends_with('i');
  if (binary) text.remove_suffix(1);
  const std::size_t power =
      text.empty() ? 0 : std::string_view("kmgt").find(to_lower(text.back())) + 1;
  if (power > 0) text.remove_suffix(1);
  double number = 0;
  if (!parse(text, number) || (binary && power == 0)) return false;
  for (std::size_t i = 0; i < power; ++i) number *= binary ? 1024 : 1000;
  if (number > 0x1p64) return false;
  value = number == 0x1p64 ? UINT64_MAX : static_cast<std::uint64_t>(number);
  return static_cast<double>(value) == number;
}

bool parse(std::string_view text, std::string& value) {
  value = text;
  return true;
}

void check_ranges(const Settings& settings) {
  if (std::max(settings.max_threads, settings.max_download_threads) > kMostThreads) {
    fail(ErrorCode::kBadArguments, "{} can be at most {}.",
         settings.max_threads > kMostThreads ? "max_threads" : "max_download_threads",
         kMostThreads);
  }
  const std::string& delimiter = settings.format_csv_delimiter;
  if (delimiter.size() > 1 || delimiter == "\"" || delimiter == "\n" || delimiter == "\r") {
    fail(ErrorCode::kBadArguments,
         "format_csv_delimiter must be one byte, other than a quote or a line break.");
  }
  const std::string& decimal = settings.input_format_decimal_separator;
  if (!decimal.empty() && decimal != "." && decimal != ",") {
    fail(ErrorCode::kBadArguments, "input_format_decimal_separator must be '.' or ','.");
  }
  if (settings.result_overflow_mode != "throw" && settings.result_overflow_mode != "break") {
    fail(ErrorCode::kBadArguments, "result_overflow_mode must be 'throw' or 'break'.");
  }
  std::ignore = table_filters(settings);
  const std::string& order = settings.input_format_date_order;
  if (!order.empty() && order != "DMY" && order != "MDY") {
    fail(ErrorCode::kBadArguments, "input_format_date_order must be 'DMY' or 'MDY'.");
  }
}

}  // namespace

bool parse_count(std::string_view text, std::uint64_t& value) { return parse(text, value); }

std::span<const SettingDefinition> setting_definitions() { return kDefinitions; }

std::vector<std::pair<std::string_view, std::string_view>> idle_settings() {
  std::vector all(kFixed.begin(), kFixed.end());
  for (const std::string_view name : kIgnored) all.emplace_back(name, "");
  return all;
}

std::vector<std::pair<std::string, std::string>> table_filters(const Settings& settings) {
  std::vector<std::pair<std::string, std::string>> filters;
  std::string_view rest = trim(settings.additional_table_filters);
  if (rest.empty()) return filters;
  const auto accept = [&](char mark) {
    const bool is_next = rest.starts_with(mark);
    if (is_next) rest = trim(rest.substr(1));
    return is_next;
  };
  const auto take = [&](std::string& text) {
    const bool is_text = rest.starts_with('\'') && take_quoted(rest, text);
    rest = trim(rest);
    return is_text;
  };
  bool is_sound = accept('{');
  while (is_sound && !accept('}')) {
    auto& [table, condition] = filters.emplace_back();
    is_sound = take(table) && accept(':') && take(condition) && (accept(',') || rest == "}");
  }
  if (!is_sound || !rest.empty())
    fail(ErrorCode::kBadArguments,
         "additional_table_filters must have the form {{'table': 'condition', ...}}.");
  return filters;
}

std::string SettingDefinition::text_in(const Settings& settings) const {
  return std::visit(
      [&]<typename T>(T Settings::* own) {
        return fmt::to_string(std::conditional_t<std::is_same_v<T, bool>, int, T>{settings.*own});
      },
      member);
}

void Settings::set(std::string_view name, std::string_view value) {
  if (std::ranges::find(kIgnored, name) != kIgnored.end()) return;
  for (const auto& [fixed, only] : kFixed) {
    if (name != fixed) continue;
    bool truth = false;
    if (equal_ignoring_case(parse(value, truth) ? (truth ? "1" : "0") : value, only)) return;
    fail(ErrorCode::kNotImplemented, "{} is supported only with the value {}.", name, only);
  }
  const auto* found = std::ranges::find(kDefinitions, name, &SettingDefinition::name);
  if (found == kDefinitions.end()) {
    std::vector<std::string_view> names(kIgnored.begin(), kIgnored.end());
    for (const SettingDefinition& definition : kDefinitions) names.push_back(definition.name);
    fail(ErrorCode::kUnknownSetting, "The setting {} is unknown or not supported.{}", excerpt(name),
         suggestion(name, names));
  }
  if (name == "max_threads" && value == "auto") value = "0";
  if (name == "format_csv_delimiter" && value == "\\t") value = "\t";
  Settings changed = *this;
  if (!std::visit([&](auto member) { return parse(value, changed.*member); }, found->member)) {
    fail(ErrorCode::kBadArguments, "{} is not a value for {}. {}", excerpt(value), name,
         found->description);
  }
  check_ranges(changed);
  if (readonly != 0 && changed.readonly == 0)
    fail(ErrorCode::kReadOnly, "readonly cannot be set back to 0.");
  *this = std::move(changed);
}

}  // namespace tallystick
