#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace tallystick {

/// What SET, SETTINGS and flags can change. setting_definitions() describes each.
struct Settings {
  std::uint64_t max_threads = 0;
  std::uint64_t max_memory_usage = 0;
  std::uint64_t max_bytes_before_external_group_by = 0;
  std::uint64_t max_bytes_before_external_sort = 0;
  std::uint64_t max_bytes_before_external_join = 0;
  std::string tmp_path;
  double max_execution_time = 0;
  bool strict_values = true;
  bool join_use_nulls = false;
  std::string session_timezone;
  std::string insert_deduplication_token;
  std::uint64_t distributed_group_by_no_merge = 0;
  std::uint64_t min_rows_for_workers = 10'000'000;
  std::uint64_t readonly = 0;
  std::uint64_t limit = 0;
  std::uint64_t offset = 0;
  std::uint64_t max_result_rows = 0;
  std::string result_overflow_mode = "throw";
  std::string additional_table_filters;
  bool enable_http_compression = false;
  bool send_progress_in_http_headers = false;
  std::uint64_t http_headers_progress_interval_ms = 100;
  std::string format_csv_delimiter;
  std::string input_format_decimal_separator;
  std::string input_format_date_order;
  bool input_format_skip_empty_rows = true;
  bool input_format_null_as_default = false;
  std::uint64_t input_format_allow_errors_num = 0;
  bool engine_file_truncate_on_insert = false;
  bool s3_truncate_on_insert = false;
  std::uint64_t max_download_threads = 0;
  std::uint64_t http_max_tries = 10;
  double http_receive_timeout = 30;
  std::uint64_t max_http_get_redirects = 0;
  bool output_format_json_quote_64bit_integers = false;
  bool output_format_write_statistics = false;
  std::uint64_t output_format_pretty_max_rows = 1000;

  bool use_simd_decoding = true;
  bool use_dictionary_vectors = true;
  bool use_runs = true;
  bool use_array_grouping = true;
  bool use_numeric_summary = true;
  bool use_statistics_pruning = true;
  bool use_top_n = true;
  bool use_partitioned_grouping = true;
  bool use_distinct_grouping = true;
  bool use_streaming_grouping = true;
  bool use_filter_pushdown = true;
  bool use_join_swapping = true;
  bool use_semi_joins = true;
  bool use_simplification = true;
  bool use_merge_skipping = true;
  bool use_rollups = true;
  bool use_read_ahead = true;
  bool use_workers = true;

  /// What currentDatabase() gives. USE changes it.
  std::string database = "default";
  std::string user = "default";
  std::string query_id;
  /// The revision of Native that the client reads.
  std::uint64_t client_protocol_version = 0;

  /// Throws if the name is unknown or the value does not suit it.
  void set(std::string_view name, std::string_view value);

  friend bool operator==(const Settings&, const Settings&) = default;
};

struct SettingDefinition {
  std::string_view name;
  std::variant<bool Settings::*, std::uint64_t Settings::*, double Settings::*,
               std::string Settings::*>
      member;
  std::string_view description;

  [[nodiscard]] std::string text_in(const Settings& settings) const;
};

[[nodiscard]] std::span<const SettingDefinition> setting_definitions();

/// The settings of ClickHouse that are accepted and change nothing, each with the only value that
/// it may have, or none if any will do.
[[nodiscard]] std::vector<std::pair<std::string_view, std::string_view>> idle_settings();

/// A whole number, with any suffix: 2G is 2 * 1000^3 and 2Gi is 2 * 1024^3. False if it is none.
[[nodiscard]] bool parse_count(std::string_view text, std::uint64_t& value);

/// The tables and conditions of additional_table_filters.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> table_filters(
    const Settings& settings);

}  // namespace tallystick
