#include "migrate/scroll.h"

#include <simdjson.h>
#include <future>
#include <utility>
#include "base/query_context.h"
#include "base/text.h"

namespace tallystick::migrate {
namespace {

namespace lazy = simdjson::ondemand;

Document read_document(lazy::object hit) {
  Document document;
  bool is_found = true;
  for (auto field : hit) {
    const std::string_view key = field.escaped_key();
    if (key == "_index") document.index = std::string_view(field.value());
    if (key == "_id") document.id = std::string_view(field.value());
    if (key == "_routing") document.routing = std::string_view(field.value());
    if (key == "_seq_no") document.sequence = field.value();
    if (key == "_source") document.source = field.value().raw_json();
    if (key == "found") is_found = field.value();
    if (key == "error") {
      const Json error = parse_or_null(field.value().raw_json());
      is_found = false;
      if (text_in(error, "type") != "index_not_found_exception")
        throw Setback("A document cannot be read: " + printable(text_in(error, "reason")));
    }
  }
  if (!is_found) document.id.clear();
  return document;
}

/// Takes the documents of a search or an _mget. Returns the other members, with those of `hits`.
Json read_page(Answer answer, const Peer& peer, Page& page) {
  page.text = std::make_unique<std::string>(std::move(answer.body));
  Json rest = Json::object();
  const std::function<void(lazy::object, bool)> read = [&](lazy::object object, bool is_top) {
    for (auto field : object) {
      const std::string key(field.escaped_key().value());
      if (is_top && key == "hits") {
        read(field.value(), false);
      } else if (key == "hits" || key == "docs") {
        for (auto hit : field.value()) page.documents.push_back(read_document(hit));
      } else {
        rest[key] = parse_or_null(field.value().raw_json());
      }
    }
  };
  try {
    thread_local lazy::parser parser;
    lazy::document whole = parser.iterate(simdjson::pad(*page.text));
    read(whole, true);
  } catch (const simdjson::simdjson_error& error) {
    throw Setback(fmt::format("An answer of {} cannot be read: {}", peer.name(), error.what()));
  }
  require_whole(rest, peer);
  return rest;
}

}  // namespace

void scroll(QueryContext& context, Peer& peer, const std::string& target, Json body,
            const std::function<void(Page)>& visit) {
  body["sort"] = {"_doc"};
  body["track_total_hits"] = true;
  std::string id;
  const std::shared_ptr<void> closer(nullptr, [&](void*) {
    try {
      if (!id.empty())
        std::ignore =
            peer.send({"DELETE", "/_search/scroll", dump({{"scroll_id", Json::array({id})}})});
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it expires by itself.
    }
  });
  std::int64_t total = -1;
  std::int64_t seen = 0;
  const auto take = [&](Answer answer) {
    const QueryScope scope(context);
    Page page;
    const Json rest = read_page(std::move(answer), peer, page);
    if (rest.contains("_scroll_id")) id = text_in(rest, "_scroll_id");
    const Json& counted = member(rest, "total");
    if (counted.is_null() && total < 0)
      throw Setback(fmt::format("A search of {} has not counted its hits.", peer.name()));
    if (total < 0)
      total = counted.is_object() ? count_in(counted, "value") : count_in(rest, "total");
    seen += std::ssize(page.documents);
    if (seen > total || (page.documents.empty() && seen < total))
      throw Setback(fmt::format("A scroll of {} has given {} of its {} documents.", peer.name(),
                                seen, total));
    if (!page.documents.empty()) visit(std::move(page));
  };
  take(peer.require({"POST", target + "scroll=5m", dump(body)}));
  std::future<void> taking;
  for (std::string known; taking.valid() || seen != total;) {
    if (!taking.valid()) known = id;
    Answer answer =
        peer.require({"POST", "/_search/scroll", dump({{"scroll", "5m"}, {"scroll_id", known}})});
    if (taking.valid()) taking.get();
    // Where it is plain how to ask for the next page, the source need not wait while this is read.
    if (seen + count_in(body, "size") < total &&
        answer.body.starts_with(fmt::format(R"({{"_scroll_id":"{}")", known))) {
      taking = std::async(std::launch::async, take, std::move(answer));
    } else {
      take(std::move(answer));
    }
  }
}

Page fetch(Peer& peer, std::span<const Document> wanted, bool with_sources) {
  Page page;
  if (wanted.empty()) return page;
  Json list = Json::array();
  for (const Document& one : wanted) {
    list.push_back({{"_index", one.index}, {"_id", one.id}});
    if (!one.routing.empty()) list.back()["routing"] = one.routing;
  }
  read_page(peer.require({"POST", with_sources ? "/_mget" : "/_mget?_source=false",
                          dump({{"docs", std::move(list)}})}),
            peer, page);
  if (page.documents.size() != wanted.size())
    throw Setback(fmt::format("{} has left out some documents.", peer.name()));
  return page;
}

}  // namespace tallystick::migrate
