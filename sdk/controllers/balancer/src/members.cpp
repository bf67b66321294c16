#include "members.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

namespace davit::balancer {
namespace {

/// Readiness does not count: the balancer's probes see that sooner.
bool takes_traffic(const kube::Node* node) {
  if (node == nullptr || node->metadata.deletion_timestamp ||
      node->has_taint("ToBeDeletedByClusterAutoscaler")) {
    return false;
  }
  const auto& labels = node->metadata.labels;
  const auto excluded = labels.find("node.kubernetes.io/exclude-from-external-load-balancers");
  return excluded == labels.end() || text::parse_bool(excluded->second) == false;
}

LoadBalancerMember member_of(const kube::Node& node, const Cloud& cloud) {
  const auto& labels = node.metadata.labels;
  LoadBalancerMember member{.name = node.metadata.name, .labels = {labels.begin(), labels.end()}};
  if (auto instance = cloud.read_provider_id(node.spec.provider_id)) {
    member.instance = *std::move(instance);
  }
  for (const auto type : {AddressType::internal_ip, AddressType::external_ip}) {
    for (const auto& given : node.status.addresses) {
      const auto address = IpAddress::parse(given.address);
      if (address && given.type == to_string(type)) member.addresses.push_back(*address);
    }
  }
  return member;
}

}  // namespace

bool Members::is_member(const kube::Node* node) const {
  return takes_traffic(node) && (!ours_ || ours_->may_have(*node));
}

bool Members::changes_members(const kube::Node* before, const kube::Node* after) const {
  if (!is_member(before) || !is_member(after)) return is_member(before) || is_member(after);
  return before->spec.provider_id != after->spec.provider_id ||
         before->status.addresses != after->status.addresses ||
         before->metadata.labels != after->metadata.labels;
}

bool Members::note_change(const kube::Node* before, const kube::Node* after, TimePoint now) {
  if (!changes_members(before, after)) return false;
  if (now >= end_of_burst_) start_of_burst_ = now;
  end_of_burst_ = std::min(now + merge_delay_, start_of_burst_ + 5 * merge_delay_);
  return std::exchange(list_, nullptr) != nullptr;
}

Members::List Members::current(const node::CloudNodes& ours) {
  if (list_ && ours_ && ours_->scope() == ours.scope()) return list_;
  ours_ = ours;
  std::vector<LoadBalancerMember> members;
  for (const auto& node : nodes_->list()) {
    if (is_member(node.get())) members.push_back(member_of(*node, cloud_));
  }
  list_ = std::make_shared<const std::vector<LoadBalancerMember>>(std::move(members));
  return list_;
}

}  // namespace davit::balancer
