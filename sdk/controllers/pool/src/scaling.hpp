#pragma once

#include <span>
#include <string>
#include <vector>

#include "resources.hpp"

// The arithmetic of scaling and rolling. It has no I/O and no clock.
namespace davit::pool {

struct Member {
  const Machine* machine = nullptr;
  const MachineSet* set = nullptr;
  /// Its set has an earlier template.
  bool outdated = false;
  bool available = false;
};

struct Goal {
  int replicas = 0;
  /// A pool makes no Machine while it has this many, those being deleted included.
  int most_machines = 0;
  /// A roll deletes no available Machine while the pool has only this many.
  int fewest_available = 0;
  bool paused = false;
  std::vector<std::string> zones;
  Duration min_ready{};
  /// Zero for none.
  Duration progress_deadline{};
};

Goal goal_of(const MachineDeployment& deployment);
Goal goal_of(const MachineSet& set);

struct Plan {
  std::vector<Member> to_delete;
  /// The zone of each. Empty if the pool lists none.
  std::vector<std::string> to_create;

  [[nodiscard]] bool empty() const { return to_delete.empty() && to_create.empty(); }
};

/// What may be done now. It plans at most a hundred of each, which keeps a stored step small. It
/// goes by each Machine's condition Ready, so a Node that fails during a step may count only in the
/// next.
Plan decide(std::span<const Member> members, const Goal& goal);

}  // namespace davit::pool
