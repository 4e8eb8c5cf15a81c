#include "engine/passwords.h"

#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <array>
#include <memory>
#include "base/error.h"

namespace tallystick {
namespace {

constexpr std::string_view kMethod = "scrypt$15$";
constexpr std::uint64_t kCost = 1 << 15;
constexpr std::size_t kSaltBytes = 16;

/// `head` is all before the key, and serves as the salt.
std::string with_key(const std::string& head, std::string_view password) {
  constexpr std::uint64_t kBlockSize = 8;
  constexpr std::uint64_t kMostMemory = 64 << 20;
  std::array<unsigned char, 32> key{};
  if (EVP_PBE_scrypt(password.data(), password.size(),
                     reinterpret_cast<const unsigned char*>(head.data()), head.size(), kCost,
                     kBlockSize, 1, kMostMemory, key.data(), key.size()) != 1)
    throw std::bad_alloc();
  return fmt::format("{}{:02x}", head, fmt::join(key, ""));
}

std::string quick_digest(const std::string& text) {
  std::string digest(SHA256_DIGEST_LENGTH, 0);
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

bool are_equal(std::string_view left, std::string_view right) {
  return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

}  // namespace

std::string hash_password(std::string_view password) {
  std::array<unsigned char, kSaltBytes> salt{};
  expect(RAND_bytes(salt.data(), salt.size()) == 1);
  return with_key(fmt::format("{}{:02x}$", kMethod, fmt::join(salt, "")), password);
}

bool PasswordChecker::fits(std::string_view password, const User* user) {
  const std::string hash = user != nullptr ? user->password_hash : "";
  const std::string digest = quick_digest(hash + std::string(password));
  const auto is_remembered = [&] {
    const std::scoped_lock lock(mutex_);
    const auto found = hash.empty() ? digests_.end() : digests_.find(user->name);
    return found != digests_.end() && are_equal(found->second, digest);
  };
  if (is_remembered()) return true;
  if (!hashing_.try_acquire_for(std::chrono::seconds(10)))
    fail(ErrorCode::kTooManyQueries, "Too many are logging in at once. Try again later.");
  const std::shared_ptr<void> turn(this, [this](void*) { hashing_.release(); });
  if (is_remembered()) return true;
  if (!are_equal(with_key(hash.substr(0, hash.rfind('$') + 1), password), hash)) return false;
  const std::scoped_lock lock(mutex_);
  digests_[user->name] = digest;
  return true;
}

}  // namespace tallystick
