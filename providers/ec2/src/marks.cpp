#include "marks.hpp"

#include "sigv4.hpp"

namespace davit::ec2 {
namespace {

constexpr const char* cluster_tag = "davit-cluster";
constexpr const char* owner_tag = "davit-owner";

}  // namespace

Tags mark_as_tags(const OwnerMark& mark) {
  return {{cluster_tag, mark.cluster}, {owner_tag, mark.owner}};
}

std::optional<OwnerMark> mark_in_tags(const Tags& tags) {
  OwnerMark mark{.cluster = tag_value(tags, cluster_tag), .owner = tag_value(tags, owner_tag)};
  if (!mark.validate()) return std::nullopt;
  return mark;
}

std::string cluster_tag_key(const Config& config) {
  return std::string(cluster_tag_prefix) + config.cluster_id;
}

bool has_cluster_tag(const Tags& tags, const std::string& cluster_id) {
  return !cluster_id.empty() && (tags.contains(std::string(cluster_tag_prefix) + cluster_id) ||
                                 tag_value(tags, legacy_cluster_tag) == cluster_id);
}

Call describe_marked(std::string action, const OwnerFilter& filter) {
  Call call(std::move(action));
  if (!filter.cluster.empty())
    call.filter(fmt::format("tag:{}", cluster_tag), pattern_for(filter.cluster));
  if (filter.owner.empty()) return call.filter("tag-key", owner_tag);
  return call.filter(fmt::format("tag:{}", owner_tag), pattern_for(filter.owner));
}

Result<std::string> client_token(const OwnerMark& mark, int number) {
  return sha256_hex(fmt::format("davit/{}/{}/{}", mark.cluster, mark.owner, number));
}

bool is_client_token_of(const OwnerMark& mark, std::string_view token) {
  for (int number = 0; number < tokens_per_mark; ++number) {
    if (client_token(mark, number) == token) return true;
  }
  return false;
}

}  // namespace davit::ec2
