#include <algorithm>
#include <cmath>
#include "elastic/buckets.h"

namespace tallystick::elastic {
namespace {

/// The buckets that a request lists, each with a condition. They are there even when empty.
class Listed final : public Buckets {
 public:
  struct Item {
    std::string key;
    Term condition;
    std::string members;  ///< Of JSON, after the key.
  };

  Listed(Level& own_parent, std::vector<Item> items, bool is_keyed, bool shows_keys,
         bool may_overlap)
      : Buckets(own_parent), items_(std::move(items)), shows_keys_(shows_keys && !is_keyed) {
    constexpr std::size_t kMostItems = 1000;
    if (items_.empty() || items_.size() > kMostItems)
      illegal("There must be from 1 to {} ranges or filters.", kMostItems);
    is_keyed_ = is_keyed;
    level.key_text = [this](BucketId bucket) { return item_of(bucket).key; };
    Terms arguments;
    for (std::int64_t place = 0; Item& item : items_) {
      Terms choice = {std::move(item.condition), literal(place++)};
      may_overlap ? arguments.push_back(call("if", {choice[0], choice[1], literal(-1L)}))
                  : void(std::ranges::move(choice, std::back_inserter(arguments)));
    }
    if (!may_overlap) arguments.push_back(literal({}));
    const Term is_place = lambda(call("greaterOrEquals", {element(), literal(0L)}));
    add_key(level,
            {may_overlap ? call("arrayFilter", {is_place, call("array", std::move(arguments))})
                         : call("multiIf", std::move(arguments)),
             may_overlap},
            Spelling(Kind::kWhole));
  }

 private:
  [[nodiscard]] const Item& item_of(BucketId bucket) const {
    return items_[bucket % items_.size()];
  }

  bool gather() override {
    level.plan.require_room(static_cast<double>(parent.size() * items_.size()));
    level.shown.resize(parent.size());
    for (BudgetVector<BucketId>& kept : level.shown) {
      for (std::int64_t place = 0; std::cmp_less(place, items_.size()); ++place)
        kept.push_back(level.add({{place}}));
    }
    level.scan([&](const Level::Group& group) {
      if (!group.lacks(0))
        level.load(level.shown[group.parent][std::get<std::int64_t>(group.key(0))], group);
    });
    return false;
  }

  void write_key(BucketId bucket, Reply& out) const override {
    if (shows_keys_) write_text(item_of(bucket).key, out.next("key"));
    if (!item_of(bucket).members.empty()) out.next() += item_of(bucket).members;
  }

  std::vector<Item> items_;
  bool shows_keys_;
};

struct Range {
  std::string key;
  Value from;
  Value to;
};

Range read_range(const Json& json, const Spelling& spelling, std::int64_t now) {
  Options options(json, "ranges");
  Range range{options.text("key")};
  if (spelling.kind == Kind::kAddress && options.has("mask")) {
    auto [first, last] = parse_block(options.text("mask"));
    // The end is the address after the last. There is none after the greatest.
    const std::size_t carry = last.find_last_not_of('\xFF');
    if (first != std::string(first.size(), 0)) range.from = first;
    if (carry != std::string::npos)
      range.to = last.substr(0, carry) + static_cast<char>(last[carry] + 1) +
                 std::string(last.size() - carry - 1, 0);
    if (range.key.empty()) range.key = options.text("mask");
  } else {
    for (auto [side, name] : {std::pair(&range.from, "from"), std::pair(&range.to, "to")}) {
      if (options.has(name))
        *side =
            (is_numeric(spelling.kind) || spelling.kind == Kind::kBoolean ? Spelling() : spelling)
                .read(options[name], now);
      if (std::isinf(to_double(*side))) *side = {};
    }
  }
  options.finish();
  return range;
}

Listed::Item item_for(const Range& range, const Values& values, std::int64_t now) {
  const Spelling& spelling = values.spelling;
  Reply members;
  std::string key;
  for (auto [side, name] : {std::pair(&range.from, "from"), std::pair(&range.to, "to")}) {
    key += (key.empty() ? "" : "-") + (is_null(*side) ? "*" : spelling.text(*side));
    if (is_null(*side)) continue;
    spelling.kind == Kind::kAddress ? spelling.write(*side, members.next(name))
                                    : write_double(to_double(*side), members.next(name));
    if (spelling.has_text())
      write_text(spelling.text(*side), members.next(std::string(name) + "_as_string"));
  }
  const auto beside = [&](const char* function, const Term& value, const Value& side) {
    if (is_null(side)) return call("isNotNull", {value});
    return call(function, {value, spelling.term(spelling.kind == Kind::kFloat
                                                    ? spelling.read(to_double(side), now)
                                                    : side)});
  };
  return {range.key.empty() ? key : range.key, values.any([&](const Term& value) {
            return all_of(
                {beside("greaterOrEquals", value, range.from), beside("less", value, range.to)});
          }),
          members.text};
}

class SingleBucket final : public Buckets {
 public:
  explicit SingleBucket(Level& own_parent) : Buckets(own_parent) {
    level.shape = Level::Shape::kOne;
  }

  void write(BucketId outer, Reply& out) const override {
    out.next("doc_count") += std::to_string(level.counts[outer]);
    level.write_children(outer, out);
  }

 private:
  bool gather() override {
    for (std::size_t i = 0; i < parent.size(); ++i) level.shown.push_back({level.add()});
    level.scan([&](const Level::Group& group) { level.load(group.parent, group); });
    return false;
  }
};

}  // namespace

std::unique_ptr<Aggregation> make_ranges(std::string_view type, Options& options, Level& parent) {
  Rows& rows = parent.plan.rows;
  Values values =
      type == "ip_range"
          ? rows.values(text_of(options.required("field")), {options["missing"], Kind::kAddress})
          : numbers_in(options, rows, type == "date_range" ? Kind::kDate : Kind::kDouble);
  if (type == "ip_range" && values.spelling.kind != Kind::kAddress)
    illegal("[ip_range] needs a field of type [ip].");
  if (type == "date_range" && values.spelling.kind != Kind::kDate)
    values.spelling = Spelling(Kind::kDate);
  values.spelling.read_options(options, values.spelling.kind == Kind::kDate);
  std::vector<Range> ranges;
  for (const Json& one : list_of(options.required("ranges")))
    ranges.push_back(read_range(one, values.spelling, rows.now()));
  const auto ends_before = [](const Range& left, const Value& end) {
    return !is_null(left.to) && std::is_lteq(compare(left.to, end));
  };
  if (type != "ip_range")
    std::ranges::stable_sort(ranges, [](const Range& left, const Range& right) {
      return left.from != right.from
                 ? std::is_lt(compare(left.from, right.from))
                 : !is_null(left.to) &&
                       (is_null(right.to) || std::is_lt(compare(left.to, right.to)));
    });
  bool may_overlap = values.is_array;
  std::vector<Listed::Item> items;
  for (const Range& range : ranges) {
    may_overlap = may_overlap ||
                  (!items.empty() && !ends_before(ranges[items.size() - 1], range.from)) ||
                  ends_before(range, range.from);
    items.push_back(item_for(range, values, rows.now()));
  }
  return std::make_unique<Listed>(parent, std::move(items), options.flag("keyed"), true,
                                  may_overlap);
}

std::unique_ptr<Aggregation> make_filters(std::string_view, Options& options, Level& parent) {
  const Json& filters = options.required("filters");
  std::vector<Listed::Item> items;
  Terms all;
  for (const auto& [key, query] : filters.items())
    all.push_back(items.emplace_back(key, parent.plan.rows.condition(query)).condition);
  if (filters.is_object()) std::ranges::sort(items, {}, &Listed::Item::key);
  if (options.flag("other_bucket", options.has("other_bucket_key")))
    items.push_back({options.text("other_bucket_key", "_other_"), negated(any_of(std::move(all)))});
  options.ignore("other_bucket_key");
  const bool may_overlap = filters.size() > 1;
  return std::make_unique<Listed>(parent, std::move(items),
                                  options.flag("keyed", true) && filters.is_object(),
                                  filters.is_object(), may_overlap);
}

std::unique_ptr<Aggregation> make_single_bucket(std::string_view type, Options& options,
                                                Level& parent) {
  auto made = std::make_unique<SingleBucket>(parent);
  Rows& rows = parent.plan.rows;
  if (type == "filter") made->level.conditions = {rows.condition(options.required("query"))};
  if (type == "missing")
    made->level.conditions = {
        negated(rows.values(text_of(options.required("field")), {options["missing"]}).exists())};
  made->level.is_global = type == "global";
  if (type == "global" && parent.parent != nullptr)
    illegal("Global aggregations can only be defined as top level aggregations.");
  return made;
}

}  // namespace tallystick::elastic
