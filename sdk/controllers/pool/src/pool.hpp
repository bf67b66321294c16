#pragma once

#include <string>
#include <vector>

#include <davit/runtime/status_writer.hpp>

#include "scaling.hpp"

// What a pool consists of, and what follows from that. Nothing here does I/O.
namespace davit::pool {

using runtime::Requeue;
using runtime::Severity;
using runtime::StatusUpdate;

/// The MachineSets and Machines of one CloudCluster.
struct Inventory {
  std::vector<SetPointer> sets;
  std::vector<MachinePointer> machines;
};

/// A MachineDeployment, or a MachineSet by itself.
struct Pool {
  Goal goal;
  /// Keeps what the members point to.
  Inventory inventory;
  /// The highest revision is first.
  std::vector<SetPointer> sets;
  /// The set for new Machines. Null if that has yet to be made.
  SetPointer target;
  std::vector<Member> members;
  /// Names one of its Machines or sets that is held, since the garbage collector deleted it after a
  /// restore. Its instances still run, and its user may restore it again.
  std::string held;

  // What must be put in order before any Machine is made or deleted.
  std::vector<SetPointer> sets_to_adopt;
  /// Unless zero, the target is to be made or moved to this revision.
  int new_revision = 0;
  /// With the set that each is for.
  std::vector<Member> machines_to_adopt;
  std::vector<SetPointer> empty_sets;

  /// If it has a reason, the plan is empty for that reason.
  StatusUpdate wait;
  Plan plan;
  /// When the next Machine becomes available.
  Requeue next_change;

  [[nodiscard]] bool is_in_order() const {
    return sets_to_adopt.empty() && new_revision == 0 && machines_to_adopt.empty() &&
           empty_sets.empty();
  }
};

struct SurveyOptions {
  /// Of what it adopts.
  kube::LabelSelector selector;
  /// Its sets and Machines may still be on their way from a backup.
  bool restoring = false;
  WallTime now;
};

Pool survey(const MachineDeployment& deployment, Inventory inventory, const SurveyOptions& options);
Pool survey(const MachineSet& set, Inventory inventory, const SurveyOptions& options);

/// For a pool whose spec has no `replicas`.
int default_replicas(const Pool& pool, const kube::StringMap& annotations);

/// The pool's plan as requests, which `status` then counts. The names follow from the count, so a
/// pool whose status a restore of etcd has set back asks for the same Machines again.
Step make_step(const Pool& pool, const kube::ObjectMeta& owner, PoolStatus& status);
/// The requests of `step` that have had no effect yet, and still can.
Step open_requests(Step step, const Inventory& inventory);
/// Whether the pool's plan has room for all of `step`.
bool is_still_wanted(const Step& step, const Pool& pool);

/// Brings the counts of `status` up to date, and gives the condition `Ready`.
StatusUpdate summarize(const Pool& pool, std::int64_t generation, WallTime now, PoolStatus& status);
/// "Machine web-1: DrainingNode: ...".
std::string describe_readiness(std::string_view kind, const kube::ObjectMeta& metadata,
                               const runtime::Conditions& conditions);

}  // namespace davit::pool
