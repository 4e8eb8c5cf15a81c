#include "elastic/routes.h"

#include "base/percent_encoding.h"
#include "base/text.h"

namespace tallystick::elastic {

namespace {

/// Any route takes these. Most change no result, and the others say which indices a pattern finds.
constexpr std::string_view kCommon =
    "allow_no_indices allow_partial_search_results batched_reduce_size cause "
    "ccs_minimize_roundtrips cluster_manager_timeout error_trace expand_wildcards filter_path "
    "human ignore_throttled "
    "ignore_unavailable local master_timeout max_concurrent_searches max_concurrent_shard_requests "
    "pre_filter_shard_size preference pretty realtime refresh request_cache routing search_type "
    "timeout wait_for_active_shards";
constexpr std::string_view kOfSearch =
    "_source _source_excludes _source_includes analyze_wildcard default_operator df "
    "docvalue_fields from lenient q rest_total_hits_as_int scroll size sort stats stored_fields "
    "track_scores track_total_hits typed_keys version";
constexpr std::string_view kTemplates =
    "/_index_template/{name} /_component_template/{name} /_template/{name} /_ilm/policy/{name}";
constexpr std::string_view kScrolls = "/_search/scroll /_search/scroll/{id}";
constexpr std::string_view kAlias = "/{index}/_alias/{name} /{index}/_aliases/{name}";

// clang-format off
constexpr auto kRoutes = std::to_array<Route>({
    {"GET POST", "/_search /{index}/_search", search, "Select", kOfSearch},
    {"POST PUT", "/_bulk /{index}/_bulk", bulk, "Insert"},
    {"GET POST", "/_msearch /{index}/_msearch", search_many, "Select", "rest_total_hits_as_int typed_keys"},
    {"GET POST", "/_count /{index}/_count", count, "Select", "analyze_wildcard default_operator df lenient q"},
    {"GET POST", "/_search_sql /{index}/_search_sql", show_sql, "Select", kOfSearch},
    {"GET POST", kScrolls, scroll, "Select", "rest_total_hits_as_int scroll scroll_id"},
    {"DELETE", kScrolls, close_scrolls, "Select", "scroll_id"},
    {"POST", "/{index}/_pit /{index}/_search/point_in_time", open_point, "Select", "allow_partial_pit_creation keep_alive"},
    {"DELETE", "/_pit /_search/point_in_time /_search/point_in_time/_all", close_points, "Select"},

    {"POST", "/{index}/_doc /{index}/_update/{id}", write_document, "Insert", "op_type retry_on_conflict"},
    {"POST PUT", "/{index}/_doc/{id} /{index}/_create/{id}", write_document, "Insert", "op_type"},
    {"DELETE", "/{index}/_doc/{id}", write_document, "Alter"},
    {"GET", "/{index}/_doc/{id} /{index}/_source/{id}", get_document, "Select", "_source _source_excludes _source_includes"},
    {"GET POST", "/_mget /{index}/_mget", get_documents, "Select", "_source _source_excludes _source_includes"},
    {"POST", "/{index}/_delete_by_query", delete_by_query, "Alter",
     "analyze_wildcard conflicts default_operator df lenient q requests_per_second scroll scroll_size slices wait_for_completion"},

    {"GET", "/", describe_server, "Select"},
    {"GET", "/_license", describe_license, "Select", "accept_enterprise"},
    {"GET", "/_cluster/health /_cluster/health/{index}", describe_health, "Select",
     "wait_for_events wait_for_no_initializing_shards wait_for_no_relocating_shards wait_for_status"},
    {"GET", "/_cat/indices /_cat/indices/{index}", list_indices, "Select", "bytes format h s v"},
    {"GET POST", "/_field_caps /{index}/_field_caps", describe_fields, "Select", "fields"},
    {"GET", "/{index} /_mapping /{index}/_mapping /_settings /{index}/_settings", describe_indices, "Select", "flat_settings"},
    {"GET", "/_alias /_aliases /_alias/{name} /{index}/_alias /{index}/_alias/{name}", describe_aliases, "Select"},
    {"GET", "/_data_stream /_data_stream/{index}", describe_streams, "Select"},

    {"PUT", "/{index}", put_index, "Create"},
    {"DELETE", "/{index}", delete_index, "Drop"},
    {"PUT DELETE", "/_data_stream/{index}", change_stream, "Create"},
    {"POST PUT", "/{index}/_mapping", put_mapping, "Alter"},
    {"PUT", "/_settings /{index}/_settings", put_settings, "Alter"},
    {"POST", "/_aliases", change_aliases, "Alter"},
    {"POST PUT DELETE", kAlias, change_alias, "Alter"},
    {"GET POST", "/_refresh /{index}/_refresh /_flush /{index}/_flush", refresh, "Select", "force wait_if_ongoing"},
    {"POST", "/_forcemerge /{index}/_forcemerge", force_merge, "Optimize", "flush max_num_segments only_expunge_deletes"},

    {"POST PUT", kTemplates, put_template, "Create", "create"},
    {"GET", kTemplates, get_templates, "Select"},
    {"GET", "/_index_template /_component_template /_template /_ilm/policy", get_templates, "Select"},
    {"DELETE", kTemplates, delete_template, "Drop"},

    {"GET POST", "/_transform/_preview /_transform/{id}/_preview", preview_transform, "Select"},
    {"GET", "/_transform /_transform/_stats /_transform/{id} /_transform/{id}/_stats", get_transforms, "Select", "allow_no_match"},
    {"PUT", "/_transform/{id}", put_transform, "Create", "defer_validation"},
    {"DELETE", "/_transform/{id}", delete_transform, "Drop", "delete_dest_index force"},
    {"POST", "/_transform/{id}/_start", start_transform, "Create"},
    {"POST", "/_transform/{id}/_stop", stop_transform, "Alter", "allow_no_match force wait_for_checkpoint wait_for_completion"},
    {"POST", "/{index}/_downsample/{target}", downsample, "Create"},
});
// clang-format on

bool is_listed(std::string_view list, std::string_view word) {
  return std::ranges::any_of(std::views::split(list, ' '),
                             [&](const auto one) { return std::ranges::equal(one, word); });
}

/// Null unless the path has this form.
Json parts_of(std::string_view form, std::span<const std::string> path) {
  Json parts = {{"form", form}};
  if (std::cmp_not_equal(std::ranges::count(form, '/'), std::max<std::size_t>(path.size(), 1)) ||
      (path.empty() && form != "/"))
    return {};
  for (const std::string& given : path) {
    form.remove_prefix(1);
    const std::string_view own = form.substr(0, form.find('/'));
    form.remove_prefix(own.size());
    if (!own.starts_with('{') ? own != given
                              : own == "{index}" && given.starts_with('_') && given != "_all")
      return {};
    if (own.starts_with('{')) parts[own.substr(1, own.size() - 2)] = given;
  }
  return parts;
}

}  // namespace

const Route& find_route(const Request& request, Json& parts) {
  std::vector<std::string> path;
  for (const std::string& sent : split(request.sent_path, "/")) {
    if (!sent.empty()) append_percent_decoded(sent, path.emplace_back());
  }
  bool is_known = false;
  for (const Route& route : kRoutes) {
    for (const auto form : std::views::split(route.paths, ' ')) {
      parts = parts_of({form.begin(), form.end()}, path);
      is_known = is_known || !parts.is_null();
      if (parts.is_null() ||
          !is_listed(route.methods, request.method == "HEAD" ? "GET" : request.method))
        continue;
      for (const auto& [name, value] : request.parameters) {
        if (!is_listed(route.parameters, name) && !is_listed(kCommon, name))
          illegal("The parameter {} is not supported for {}.", marked(name), marked(request.path));
      }
      return route;
    }
  }
  refuse(is_known ? 405 : 400, "illegal_argument_exception",
         "no handler found for uri {} and method {}: it is not supported", marked(request.path),
         marked(request.method));
}

}  // namespace tallystick::elastic
