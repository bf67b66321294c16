#pragma once

#include "changes.hpp"

// What to do next for a Service. Nothing here has I/O.
namespace davit::openstack::balancer {

/// An `owned::Step` that is not yet bound to a client.
struct Action {
  std::string_view operation;
  std::string description;
  std::vector<owned::Slot> makes;
  std::function<Task<Reply>(Client, Seen&)> run;
};

inline constexpr std::string_view update_members_operation = "update_load_balancer_members";

/// As `LoadBalancerPlan`.
struct Decision {
  std::variant<owned::Progress, Action> next;
  std::optional<LoadBalancerStatus> status;
  Warnings warnings;
  bool replaceable = false;
};

Result<Decision> decide(const Seen& seen);
/// As `LoadBalancerSnapshot::is_unwanted`.
bool is_unwanted_part(const Seen& seen, std::string_view kind, const std::string& id);

}  // namespace davit::openstack::balancer
