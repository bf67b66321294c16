#include <array>
#include <span>

#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <davit/runtime/owner_id.hpp>

namespace davit::runtime {
namespace {

std::string kind_tag(const kube::Resource& resource) {
  return digest_of(fmt::format("{}/{}", resource.group, resource.kind)).substr(0, 8);
}

}  // namespace

std::string digest_of(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(std::span(digest).first<8>(), ""));
}

std::string id_suffix(const kube::Resource& resource, const kube::ObjectKey& key) {
  return "." + digest_of(fmt::format("{}/{}", resource.kind, key.to_string()));
}

std::string derive_owner_id(const kube::Resource& resource, const kube::ObjectMeta& metadata,
                            std::int64_t serial) {
  const auto high = digest_of(fmt::format("high:{}/{}", metadata.uid, serial));
  const auto low = digest_of(fmt::format("low:{}/{}", metadata.uid, serial));
  return fmt::format("{}-{}-8{}-{}-{}{}", kind_tag(resource), high.substr(0, 4), high.substr(4, 3),
                     low.substr(0, 4), low.substr(4), id_suffix(resource, metadata.key()));
}

bool may_be_id_of(const kube::Resource& resource, std::string_view id) {
  constexpr std::size_t length = 53;
  if (id.size() < length) return false;
  id.remove_prefix(id.size() - length);
  // Release 0.1 made random UUIDs, of version 4, and only for Davit's own kinds.
  const bool untagged = id[14] == '4' && resource.group == "davit.dev";
  return id[8] == '-' && id[36] == '.' && (untagged || id.starts_with(kind_tag(resource)));
}

bool is_id_of(const kube::Resource& resource, const kube::ObjectKey& key, std::string_view id) {
  return id.ends_with(id_suffix(resource, key));
}

}  // namespace davit::runtime
