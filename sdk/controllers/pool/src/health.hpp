#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <davit/kube/node.hpp>

#include "resources.hpp"

// What a MachineHealthCheck makes of its Machines. It has no I/O and no clock.
namespace davit::pool {

struct Fault {
  /// Such as "its Node has Ready=Unknown". It also names the fault's timer.
  std::string what;
  /// How long it must last. Empty if it never suffices.
  std::optional<Duration> timeout;

  friend bool operator==(const Fault&, const Fault&) = default;
};

/// Whether an update has cordoned the Node, and is not over.
bool is_being_updated(const kube::Node& node);
/// `node` is null if it has none.
std::vector<Fault> faults_of(const MachineHealthCheck::Spec& spec, const Machine& machine,
                             const kube::Node* node, bool had_node);

/// A Machine that is checked.
struct Target {
  MachinePointer machine;
  /// Null unless a pool owns it and would replace it.
  SetPointer set;
  bool had_node = false;
  bool healthy = true;
  /// One that has lasted for its timeout.
  std::optional<Fault> overdue;
};

struct Assessment {
  int unhealthy = 0;
  int limit = 0;
  /// There is something to replace, and too many are unhealthy.
  bool held_back = false;
  std::vector<const Target*> to_replace;
  /// Not replaced, since too many of their set have been in vain.
  std::vector<const Target*> given_up;
};

/// Also brings `history` up to date, as it must be stored before any Machine is deleted.
Assessment decide(const MachineHealthCheck::Spec& spec, std::span<const Target> targets,
                  std::vector<MachineHealthCheck::Replacements>& history);

}  // namespace davit::pool
