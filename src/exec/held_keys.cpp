#include "exec/held_keys.h"

#include "functions/function.h"

namespace tallystick {

namespace {

constexpr std::size_t kMostListed = 256;

/// The least and the greatest that are not NULL, if there are any.
std::vector<Value> extremes(const Vector& keys) {
  return dispatch(keys.physical, [&]<typename T>() -> std::vector<Value> {
    std::optional<std::array<T, 2>> both;
    for (std::size_t row = 0; row < keys.size; ++row) {
      const std::size_t at = keys.has_dictionary() ? keys.codes[row] : row;
      if (keys.is_null(at)) continue;
      const T key = keys.as<T>()[at];
      both = both ? std::array{std::min((*both)[0], key), std::max((*both)[1], key)}
                  : std::array{key, key};
    }
    if (!both) return {};
    const Vector found{keys.physical, 2, both->data()};
    return {found.value(0), found.value(1)};
  });
}

}  // namespace

void HeldKeys::add(const Vector& keys) {
  const std::vector<Value> ends = extremes(keys);
  const std::scoped_lock lock(mutex_);
  known_.insert(ends.begin(), ends.end());
  rows_ += keys.size;
  for (std::size_t row = 0; rows_ <= kMostListed && row < keys.size; ++row)
    known_.insert(keys.value(row));
  known_.erase(Value());
  if (rows_ > kMostListed && known_.size() > 2)
    known_.erase(std::next(known_.begin()), std::prev(known_.end()));
}

ExpressionPtr HeldKeys::condition_on(const ExpressionPtr& value, const Settings& settings) const {
  if (known_.empty()) return make_literal(std::uint64_t{0});
  std::vector<ExpressionPtr> arguments = {value};
  for (const Value& key : known_) arguments.push_back(make_literal(key, value->type.plain()));
  if (rows_ <= kMostListed) return make_call("in", std::move(arguments), settings);
  return make_call("and",
                   {make_call("greaterOrEquals", {value, arguments[1]}, settings),
                    make_call("lessOrEquals", {value, arguments.back()}, settings)},
                   settings);
}

std::shared_ptr<Stage> make_key_noter(std::shared_ptr<HeldKeys> keys, std::size_t position) {
  return make_stage(false, [keys = std::move(keys), position](Operator* next) {
    return make_sink([&keys, position, next](const Batch& batch) {
      keys->add(batch.columns[position]);
      return next->push(batch);
    });
  });
}

}  // namespace tallystick
