#include <simdjson.h>

#include "base/text.h"
#include "elastic/filter_path.h"
#include "elastic/handlers.h"
#include "elastic/writes.h"

namespace tallystick::elastic {
namespace {

using enum Write::Action;

void check_id(Write& write, bool is_given) {
  constexpr std::size_t kLongest = 512;
  if (write.id.size() > kLongest || (write.id.empty() && (is_given || write.action >= kUpdate)))
    write.error.emplace(400, "action_request_validation_exception",
                        fmt::format("An id must have from 1 to {} bytes.", kLongest));
}

Write read_action(std::string_view line, const std::string& usual_index) {
  const Json json = parse_json(line);
  const auto& [name, about] = only_member(json, "action");
  const auto* known = std::ranges::find(Write::kActionNames, name);
  if (known == Write::kActionNames.end())
    illegal("Expected one of [create, delete, index, update] but found {}.", marked(name));
  Options options(about, name);
  Write write{static_cast<Write::Action>(known - Write::kActionNames.begin()),
              options.text("_index", usual_index), options.text("_id")};
  options.ignore("_type retry_on_conflict routing");
  options.choice("pipeline", {"_none", ""});
  options.choice("require_alias", {"false"});
  options.finish();
  if (write.index.empty()) illegal("The index is missing.");
  check_id(write, options.has("_id"));
  return write;
}

/// Several times as fast, for a line that has only an index and an id. Nothing for any other.
std::optional<Write> read_usual_action(std::string_view line, const std::string& usual_index,
                                       simdjson::dom::parser& parser) {
  simdjson::dom::object whole;
  simdjson::dom::object about;
  if (parser.parse(line.data(), line.size()).get(whole) != simdjson::SUCCESS || whole.size() != 1 ||
      whole.begin().value().get(about) != simdjson::SUCCESS)
    return std::nullopt;
  const auto* known = std::ranges::find(Write::kActionNames, whole.begin().key());
  std::string_view index = usual_index;
  std::string_view id;
  const bool has_index = about["_index"].get(index) == simdjson::SUCCESS;
  if (known == Write::kActionNames.end() || about["_id"].get(id) != simdjson::SUCCESS ||
      about.size() != (has_index ? 2 : 1) || index.empty())
    return std::nullopt;
  Write write{static_cast<Write::Action>(known - Write::kActionNames.begin()), std::string(index),
              std::string(id)};
  check_id(write, true);
  return write;
}

/// The id of a line that differs from the one before only in that. Empty for any other line.
std::string_view next_id(std::string_view line, std::string_view previous, const Write& write) {
  constexpr std::string_view kKey = R"("_id":")";
  constexpr std::string_view kEnd = R"("}})";
  if (write.error || previous.size() < write.id.size() + kEnd.size() || !previous.ends_with(kEnd))
    return "";
  const std::string_view start =
      previous.substr(0, previous.size() - write.id.size() - kEnd.size());
  if (!start.ends_with(kKey) || line.size() < start.size() + kEnd.size() ||
      !line.starts_with(start) || !line.ends_with(kEnd))
    return "";
  const std::string_view id = line.substr(start.size(), line.size() - start.size() - kEnd.size());
  bool is_plain = true;
  for (const char c : id) is_plain &= c >= ' ' && c <= '~' && c != '"' && c != '\\';
  return is_plain ? id : "";
}

std::vector<Write> read_bulk(std::string_view rest, const std::string& usual_index,
                             Reservation& room) {
  constexpr std::size_t kMostExpected = 100'000;
  const std::size_t whole = rest.size();
  std::size_t number = 0;
  const auto next_line = [&] {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (++number % kBatchRows == 0) check_cancelled();
    return line;
  };
  simdjson::dom::parser parser;
  std::vector<Write> writes;
  bool was_usual = false;
  for (std::string_view previous; !rest.empty();) {
    const std::string_view line = next_line();
    if (trim(line).empty()) continue;
    // Also for its part of the answer.
    if (writes.size() % 64 == 0) room.grow(64 * 4 * sizeof(Write));
    // The first of them tell how many there will be.
    if (writes.size() == 64)
      writes.reserve(std::min(72 * whole / (whole - rest.size()), kMostExpected));
    try {
      if (const std::string_view id = was_usual ? next_id(line, previous, writes.back()) : "";
          !id.empty()) {
        writes.push_back({writes.back().action, writes.back().index, std::string(id)});
        check_id(writes.back(), true);
      } else if (line == previous) {
        writes.push_back(writes.back());
      } else {
        std::optional<Write> write = read_usual_action(line, usual_index, parser);
        was_usual = write.has_value();
        writes.push_back(write ? std::move(*write) : read_action(line, usual_index));
      }
      previous = line;
      if (writes.back().action != kDelete && rest.empty()) illegal("No document follows it.");
    } catch (const Refusal& refusal) {
      illegal("Malformed action/metadata line [{}]. {}", number, refusal.what());
    }
    if (writes.back().action != kDelete) writes.back().body = next_line();
  }
  if (writes.empty()) illegal("The bulk has no action.");
  return writes;
}

int status_of(const Write& write) {
  if (write.error) return write.error->status();
  return write.result == "created" ? 201 : (write.result == "not_found" ? 404 : 200);
}

/// It leaves the object open.
void write_outcome(const Write& write, std::string& out) {
  write_text(write.index, out += R"({"_index":)");
  write_text(write.id, out += R"(,"_id":)");
  if (write.error) {
    (out += R"(,"error":)") += write.error->cause();
    return;
  }
  (out += R"(,"_version":)") += fmt::format_int(write.version).c_str();
  ((out += R"(,"result":")") += write.result) +=
      R"(","_shards":{"total":1,"successful":1,"failed":0})";
}

void write_item(const Write& write, std::string& out) {
  ((out += "{\"") += Write::kActionNames[static_cast<int>(write.action)]) += "\":";
  write_outcome(write, out);
  ((out += R"(,"status":)") += fmt::format_int(status_of(write)).c_str()) += "}}";
}

/// Shippers ask only for the status of each item, and then most items are the same. Nothing if
/// `paths` leave more than that.
std::optional<std::string> short_answer(std::span<const Write> writes, std::string_view paths,
                                        std::int64_t took) {
  std::map<std::pair<Write::Action, std::string_view>, std::string> known;
  std::string items;
  auto found = known.end();
  for (const Write& write : writes) {
    bool is_new = false;
    if (found == known.end() || found->first.first != write.action ||
        found->first.second.data() != write.result.data())
      std::tie(found, is_new) = known.try_emplace({write.action, write.result});
    if (is_new) {
      std::string whole = R"({"items":[)";
      write_item(write, whole);
      const Json left = filtered(parse_json(whole + "]}"), paths);
      for (const Json& item : list_of(member(left, "items"))) found->second = dump(item) + ',';
      if (found->second.find("\"_") != std::string::npos) return std::nullopt;
    }
    items += found->second;
  }
  std::string text = dump(filtered({{"took", took}, {"errors", false}}, paths));
  if (items.empty()) return text;
  text.pop_back();
  items.pop_back();
  return fmt::format(R"({}{}"items":[{}]}})", text, text.size() > 1 ? "," : "", items);
}

}  // namespace

void bulk(Call& call) {
  Reservation room;
  std::vector<Write> writes = read_bulk(call.body, call.part("index"), room);
  carry_out(writes, call);
  std::string& out = call.out.text;
  const bool has_errors =
      std::ranges::any_of(writes, [](const Write& one) { return one.error.has_value(); });
  if (const std::string paths = call.parameter("filter_path");
      !paths.empty() && !has_errors && !call.flag("pretty")) {
    out = short_answer(writes, paths, call.took()).value_or("");
    if (!out.empty()) return void(call.parameters.erase("filter_path"));
  }
  // Shippers search the text for these two, in this order.
  out = fmt::format(R"({{"took":{},"errors":{},"items":[)", call.took(), has_errors);
  for (const Write& write : writes) write_item(write, call.out.next());
  out += "]}";
}

void write_document(Call& call) {
  const std::string verb = split(call.part("form"), "/")[2];
  const bool creates =
      Options(call.parameters, "index").choice("op_type", {"index", "create"}) == 1 ||
      verb == "_create";
  Write write{call.request.method == "DELETE"
                  ? kDelete
                  : (verb == "_update" ? kUpdate : (creates ? kCreate : kIndex)),
              call.part("index"), call.part("id"), call.body};
  check_id(write, false);
  carry_out({&write, 1}, call);
  if (write.error) throw Refusal(*write.error);
  call.out.status = status_of(write);
  write_outcome(write, call.out.text);
  // Older Java clients require these. The values are Elasticsearch's for "none".
  call.out.text += R"(,"_seq_no":-2,"_primary_term":0})";
}

}  // namespace tallystick::elastic
