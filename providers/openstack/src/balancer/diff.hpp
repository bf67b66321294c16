#pragma once

#include "wanted.hpp"

// From what is wanted and what is seen to the requests that close the gap. Nothing here has I/O.
namespace davit::openstack::balancer {

/// One request that changes a balancer or a child of it.
struct Write {
  /// In the order of urgency. What Octavia may refuse for good comes after the members, so that it
  /// does not hold them up.
  enum class Stage { deletion, listener, members, pool, other };

  Stage stage = Stage::other;
  std::string description;
  Call call;
  /// It lets traffic in on a new port.
  bool opens_port = false;
  /// The pool whose whole list of members it replaces, and that list.
  std::string pool_id;
  std::vector<Member> members;
  /// A pool that is not active although its balancer is, and may therefore refuse this.
  std::string stuck_pool_id;
};

/// The most urgent change to the Service's children of `seen.current`, if any is needed. It passes
/// over a port that another has taken.
std::optional<Write> next_write(const Seen& seen, const Wanted& wanted);
/// Fails if a listener that is not the Service's has one of its ports.
Result<void> check_ports_are_free(const SeenBalancer& balancer, const Tree& tree,
                                  const Wanted& wanted);

/// The next deletion of one of the Service's children, or with `all` of any child.
std::optional<Write> next_deletion(const Tree& tree, const Share& share, bool all);

struct GroupChanges {
  std::vector<SecurityRule> missing_rules;
  std::vector<SecurityRule> extra_rules;
  /// The ids of the ports that are to gain the group, and to lose it.
  Strings joining;
  Strings leaving;

  [[nodiscard]] bool empty() const {
    return missing_rules.empty() && extra_rules.empty() && joining.empty() && leaving.empty();
  }
};

GroupChanges changes_to(const Group& group, const Seen& seen, const Wanted& wanted,
                        Warnings& warnings);

}  // namespace davit::openstack::balancer
