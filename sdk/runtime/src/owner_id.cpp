#include <array>
#include <cstdint>
#include <span>

#include <openssl/sha.h>

#include <davit/runtime/detail/owner_id.hpp>

namespace davit::runtime::detail {
namespace {

std::string id_suffix(const kube::Resource& resource, const kube::ObjectKey& key) {
  return "." + digest_of(fmt::format("{}/{}", resource.kind, key.to_string()));
}

}  // namespace

std::string digest_of(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  std::uint64_t leading = 0;
  for (const auto byte : std::span(digest).first<8>()) leading = leading << 8U | byte;
  return fmt::format("{:016x}", leading);
}

std::string new_id(const kube::Resource& resource, const kube::ObjectKey& key, Random& random) {
  return random.uuid() + id_suffix(resource, key);
}

bool is_id_of(const kube::Resource& resource, const kube::ObjectKey& key, std::string_view id) {
  return id.ends_with(id_suffix(resource, key));
}

}  // namespace davit::runtime::detail
