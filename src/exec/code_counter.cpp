#include "exec/code_counter.h"

#include <algorithm>
#include <array>

#include "exec/counting.h"

namespace tallystick {

void CodeCounter::add(const Vector& key) {
  if (std::exchange(dictionary_id_, key.dictionary_id) != key.dictionary_id || rows_ > INT32_MAX)
    flush();
  rows_ += key.size;
  counts_.resize(std::max(counts_.size(), key.entry_count), 0);
  if (finds_runs_ && has_one_value(key)) {
    new_codes_.assign(counts_[key.codes[0]] == 0 ? 1 : 0, key.codes[0]);
    counts_[key.codes[0]] += key.size;
  } else {
    is_new_.resize(key.size);
    count_codes(std::span(key.codes, key.size), counts_.data(), is_new_.data());
    selection_.choose(is_new_);
    new_codes_.clear();
    if (selection_.size() > 0) selection_.apply(key.codes, new_codes_);
  }
  if (new_codes_.empty()) return;
  const std::size_t known = used_.size();
  used_.append(new_codes_);
  new_keys_.gather(key.entries(), new_codes_);
  groups_.resize(used_.size());
  const std::array keys = {new_keys_.view()};
  grouper_.to_groups(grouper_.assign(keys, new_keys_.size()).of_rows, &groups_[known]);
}

void CodeCounter::flush() {
  constexpr std::size_t kStep = 256;
  if (used_.empty()) return;
  summaries_.resize(kStep, {});
  for (std::size_t first = 0; first < used_.size(); first += kStep) {
    const std::size_t count = std::min(kStep, used_.size() - first);
    for (std::size_t i = 0; i < count; ++i)
      summaries_[i].count = std::exchange(counts_[used_[first + i]], 0);
    take_(std::span(summaries_).first(count), std::span(groups_).subspan(first, count));
  }
  used_.clear();
  rows_ = 0;
}

}  // namespace tallystick
