#include "elastic/cursors.h"

#include "base/activity.h"
#include "elastic/date_math.h"

namespace tallystick::elastic {

namespace {

std::chrono::milliseconds life_of(const std::string& text) {
  const std::chrono::milliseconds life(duration_of(text));
  if (life.count() < 0 || life > std::chrono::hours(24))
    illegal("Keep alive for request {} must be from 0 to [1d].", marked(text));
  return life;
}

}  // namespace

std::string Cursors::open(Cursor cursor, const std::string& user, const std::string& keep_alive) {
  const bool is_scroll = !cursor.search.is_null();
  Entry entry{std::make_shared<Cursor>(std::move(cursor)), user, is_scroll, life_of(keep_alive),
              Clock::now()};
  const std::scoped_lock lock(mutex_);
  if (entries_.size() >= kMost)
    refuse(429, "es_rejected_execution_exception",
           "At most {} scrolls and points in time may be open. Close some.", kMost);
  return entries_.emplace(new_query_id(), std::move(entry)).first->first;
}

std::shared_ptr<Cursor> Cursors::take(const std::string& id, const std::string& user,
                                      const std::string& keep_alive, bool is_scroll) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end() || found->second.user != user || found->second.is_scroll != is_scroll)
    refuse(404, "search_context_missing_exception", "No search context found for id {}",
           marked(id));
  Entry& entry = found->second;
  if (is_scroll && entry.cursor.use_count() > 1)
    illegal("Another request is reading the scroll {}.", marked(id));
  if (!keep_alive.empty()) entry.life = life_of(keep_alive);
  entry.used = Clock::now();
  // Giving it back under the lock orders what one request wrote before what the next one reads.
  return {entry.cursor.get(), [this, held = entry.cursor](Cursor*) mutable {
            const std::scoped_lock again(mutex_);
            held.reset();
          }};
}

std::vector<std::string> Cursors::close(const std::string& id, const std::string& user,
                                        bool is_scroll) {
  std::vector<std::string> closed;
  const std::scoped_lock lock(mutex_);
  for (const auto& [own, entry] : entries_) {
    if ((id == "_all" || own == id) && entry.user == user && entry.is_scroll == is_scroll)
      closed.push_back(own);
  }
  for (const std::string& own : closed) entries_.erase(own);
  return closed;
}

void Cursors::sweep() {
  const std::scoped_lock lock(mutex_);
  for (auto& [id, entry] : entries_) {
    if (entry.cursor.use_count() > 1) entry.used = Clock::now();
  }
  std::erase_if(entries_, [](const auto& one) {
    return one.second.cursor.use_count() == 1 && Clock::now() > one.second.used + one.second.life;
  });
}

}  // namespace tallystick::elastic
