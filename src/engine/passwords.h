#pragma once

#include <map>
#include <mutex>
#include <semaphore>
#include <string>
#include <string_view>
#include "catalog/user.h"

namespace tallystick {

/// "scrypt$15$SALT$KEY": the logarithm of the cost, and both in hexadecimal.
[[nodiscard]] std::string hash_password(std::string_view password);

/// Each request brings its password, so the latest that fitted is remembered for each user, by a
/// quick hash. Any thread may use it.
class PasswordChecker {
 public:
  /// It takes as long to refuse a user who is null as any other.
  [[nodiscard]] bool fits(std::string_view password, const User* user);

 private:
  /// Wrong guesses then take one core at most.
  std::binary_semaphore hashing_{1};
  std::mutex mutex_;
  std::map<std::string, std::string> digests_;
};

}  // namespace tallystick
