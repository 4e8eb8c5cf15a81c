#include "migrate/bulk.h"

#include <algorithm>
#include <utility>
#include "base/text.h"

namespace tallystick::migrate {
namespace {

constexpr std::size_t kBulkBytes = 32 << 20;

/// The line of an action, up to its id.
std::string head_of(const Change& change) {
  return fmt::format(R"({{"{}":{{"_index":{},"_id":)", change.action,
                     elastic::as_json(plain_name(change.document.index)));
}

void append_change(const Change& change, std::string_view head, std::string& out) {
  const Document& document = change.document;
  elastic::write_text(document.id, out += head);
  if (!document.routing.empty()) elastic::write_text(document.routing, out += R"(,"routing":)");
  out += "}}\n";
  if (change.action != "delete") append_line(document.source, out);
}

void find_rejections(const Answer& answer, std::span<const Change> changes, std::size_t first,
                     std::vector<Rejection>& found) {
  constexpr std::size_t kHead = 100;
  if (std::string_view(answer.body).substr(0, kHead).find(R"("errors":false)") !=
      std::string_view::npos)
    return;
  const Json whole = answer.json();
  const std::span items = list_of(member(whole, "items"));
  if (items.size() != changes.size()) throw Setback("The answer to a bulk lacks some items.");
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Json& item = member(items[i], changes[i].action);
    const Answer own{{static_cast<int>(count_in(item, "status")), dump(item)}};
    const bool is_done = !item.contains("error") ||
                         (own.status == 409 && changes[i].action == "create") ||
                         (own.status == 404 && changes[i].action == "delete");
    if (own.is_passing() || own.status == 401 || own.status == 403)
      throw Setback("A write has failed: " + own.reason());
    if (!is_done) found.push_back({first + i, own.reason()});
  }
}

}  // namespace

std::vector<Rejection> carry_out(Peer& peer, std::span<const Change> changes) {
  std::vector<Rejection> rejections;
  std::string body;
  std::string head;
  constexpr std::size_t kUsualActionBytes = 100;
  std::size_t bytes = 0;
  for (const Change& change : changes) bytes += change.document.source.size() + kUsualActionBytes;
  body.reserve(std::min(bytes, kBulkBytes));
  for (std::size_t first = 0, end = 0; first < changes.size(); first = end, body.clear()) {
    while (end < changes.size() &&
           (end == first || body.size() + changes[end].document.source.size() < kBulkBytes)) {
      const Change& change = changes[end];
      if (end == 0 || change.action != changes[end - 1].action ||
          change.document.index != changes[end - 1].document.index)
        head = head_of(change);
      append_change(changes[end++], head, body);
    }
    find_rejections(peer.require({"POST",
                                  "/_bulk?filter_path=errors,items.*.error,items.*.status",
                                  body,
                                  {{"content-type", "application/x-ndjson"}}}),
                    changes.subspan(first, end - first), first, rejections);
  }
  return rejections;
}

Page copy_again(Peer& from, Peer& to, std::span<const Document> documents,
                std::vector<std::string>& refused) {
  Page page = fetch(from, documents);
  std::vector<Change> changes;
  for (std::size_t i = 0; i < documents.size(); ++i)
    changes.push_back(page.documents[i].id.empty() ? Change{"delete", documents[i]}
                                                   : Change{"index", page.documents[i]});
  for (const Rejection& one : carry_out(to, changes))
    refused.push_back(describe(changes[one.place], one));
  return page;
}

std::string plain_name(const std::string& index) {
  constexpr std::string_view kPrefix = ".ds-";
  // Lifecycle policies put these before the name.
  for (const std::string_view stage : {"partial-", "restored-", "shrink-"}) {
    if (const std::size_t at = index.find("-.ds-");
        index.starts_with(stage) && at != std::string::npos)
      return plain_name(index.substr(at + 1));
  }
  if (!index.starts_with(kPrefix)) return index;
  std::string name = index.substr(kPrefix.size(), index.rfind('-') - kPrefix.size());
  // Elasticsearch has a date before the generation, and OpenSearch has none.
  const std::string tail =
      name.substr(name.size() - std::min(name.size(), std::string_view("-2000.01.01").size()));
  if (elastic::matches("-2*.*.*", tail) &&
      tail.find_first_not_of("0123456789.", 1) == std::string::npos)
    name.resize(name.size() - tail.size());
  return name;
}

std::string describe(const Change& change, const Rejection& rejection) {
  return fmt::format("The document {} of {} is refused: {}", excerpt(change.document.id),
                     excerpt(change.document.index), rejection.reason);
}

void append_line(std::string_view json, std::string& out) {
  const std::size_t start = out.size();
  out += json;
  // No string of JSON has a line break that is not escaped.
  for (std::size_t at = start; (at = out.find('\n', at)) != std::string::npos;) out[at] = ' ';
  out += '\n';
}

}  // namespace tallystick::migrate
