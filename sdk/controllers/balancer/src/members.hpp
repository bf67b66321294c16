#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <davit/cloud/cloud.hpp>
#include <davit/cloud/load_balancer_spec.hpp>
#include <davit/kube/cache.hpp>
#include <davit/kube/node.hpp>
#include <davit/node/placement.hpp>

namespace davit::balancer {

/// The Nodes of one cloud that traffic may go to, built once for all Services.
class Members {
 public:
  using List = std::shared_ptr<const std::vector<LoadBalancerMember>>;

  Members(Cloud cloud, std::shared_ptr<kube::Cache<kube::Node>> nodes, Duration merge_delay)
      : cloud_(std::move(cloud)), nodes_(std::move(nodes)), merge_delay_(merge_delay) {}

  /// Says whether the change outdates a list that has been given out.
  bool note_change(const kube::Node* before, const kube::Node* after, TimePoint now);
  /// Until then, more changes are likely to follow.
  [[nodiscard]] TimePoint end_of_burst() const { return end_of_burst_; }
  List current(const node::CloudNodes& ours);

 private:
  [[nodiscard]] bool is_member(const kube::Node* node) const;
  [[nodiscard]] bool changes_members(const kube::Node* before, const kube::Node* after) const;

  Cloud cloud_;
  std::shared_ptr<kube::Cache<kube::Node>> nodes_;
  Duration merge_delay_;
  /// What the last list was built with.
  std::optional<node::CloudNodes> ours_;
  List list_;
  TimePoint start_of_burst_;
  TimePoint end_of_burst_ = TimePoint::min();
};

}  // namespace davit::balancer
