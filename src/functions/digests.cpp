#include <openssl/evp.h>
#include <memory>

#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

/// OpenSSL knows it by the function's name.
ExpressionPtr digest(Call& call) {
  require_kinds(call, "s");
  const std::shared_ptr<EVP_MD> method(
      EVP_MD_fetch(nullptr, std::string(call.name).c_str(), nullptr), EVP_MD_free);
  if (!method) fail(ErrorCode::kNotImplemented, "OpenSSL is set up without {}.", call.name);
  return by_rows(call, DataType::fixed_string(EVP_MD_get_size(method.get())), [method](Row& row) {
    row.bytes.resize(EVP_MD_get_size(method.get()));
    const Text text = row.text(0);
    expect(EVP_Digest(text.begin(), text.size(), reinterpret_cast<unsigned char*>(row.bytes.data()),
                      nullptr, method.get(), nullptr) == 1);
    row.give_bytes();
  });
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"MD5", 1, 1, digest, "A FixedString(16). hex() makes it readable."},
    {"SHA1", 1, 1, digest, "A FixedString(20)."},
    {"SHA224", 1, 1, digest, "A FixedString(28)."},
    {"SHA256", 1, 1, digest, "A FixedString(32)."},
    {"SHA512", 1, 1, digest, "A FixedString(64)."},
});

}  // namespace

FunctionFamily digest_functions() { return {"Digests", kDefinitions}; }

}  // namespace tallystick
