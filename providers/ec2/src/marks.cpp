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

void filter_by_mark(Call& call, const OwnerFilter& filter) {
  if (!filter.cluster.empty()) {
    call.filter(fmt::format("tag:{}", cluster_tag), pattern_for(filter.cluster));
  }
  if (filter.owner.empty()) {
    call.filter("tag-key", owner_tag);
  } else {
    call.filter(fmt::format("tag:{}", owner_tag), pattern_for(filter.owner));
  }
}

Result<std::string> client_token(const OwnerMark& mark, int number) {
  return sha256_hex(fmt::format("davit/{}/{}/{}", mark.cluster, mark.owner, number));
}

}  // namespace davit::ec2
