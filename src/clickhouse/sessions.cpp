#include "clickhouse/sessions.h"

#include "base/text.h"

namespace tallystick {

std::unique_ptr<Session> Sessions::make(const std::string& user) const {
  Settings settings = settings_;
  settings.user = user;
  return std::make_unique<Session>(database_, std::move(settings), Parameters());
}

std::shared_ptr<Session> Sessions::take(const Wish& wish) {
  if (wish.id.empty()) return make(wish.user);
  const std::pair key(wish.user, wish.id);
  std::unique_lock lock(mutex_);
  auto found = entries_.find(key);
  if (found != entries_.end() && found->second.is_taken)
    fail(ErrorCode::kSessionLocked, "The session {} is running another query.", excerpt(wish.id));
  if (found == entries_.end() || found->second.expiry < Clock::now()) {
    if (wish.must_exist)
      fail(ErrorCode::kSessionNotFound, "There is no session {}. It may have timed out.",
           excerpt(wish.id));
    if (entries_.size() >= kMostSessions)
      fail(ErrorCode::kTooManyQueries, "The server has {} sessions, and takes no more.",
           kMostSessions);
    found = entries_.insert_or_assign(key, Entry{make(wish.user)}).first;
  }
  Entry& entry = found->second;
  entry.is_taken = true;
  lock.unlock();
  return {entry.session.get(), [this, &entry, timeout = wish.timeout](Session*) {
            const std::scoped_lock own(mutex_);
            entry.is_taken = false;
            entry.expiry = Clock::now() + timeout;
          }};
}

void Sessions::sweep() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [now = Clock::now()](const auto& one) {
    return !one.second.is_taken && one.second.expiry < now;
  });
}

}  // namespace tallystick
