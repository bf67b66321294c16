#pragma once

#include <optional>
#include <vector>

#include "deletion_decision.hpp"
#include "node_link.hpp"
#include "provisioner.hpp"
#include "remover.hpp"

namespace davit::machine {

/// What the Machine controller works with.
struct MachineTools {
  kube::Client client;
  Options options;
  std::shared_ptr<runtime::EventRecorder> events;
  NodeLink nodes;
  std::shared_ptr<Lookout> lookout;
  Provisioner provisioner;
  Remover remover;
};

/// One reconcile of a Machine that is being deleted.
class Deleter {
 public:
  Deleter(MachineTools& tools, Draft<Machine>& draft) : tools_(&tools), draft_(&draft) {}

  /// Takes every step that needs no waiting.
  Task<runtime::Requeue> run();
  /// Lets the Machine go, and leaves its instance and its Node.
  Task<runtime::Requeue> abandon();

 private:
  /// What holds a step up. Empty if it is finished.
  using Holdup = std::optional<Verdict>;

  Task<Holdup> take_steps();
  Task<Holdup> observe_machine(Step first);
  /// Tells other controllers to leave the Nodes alone, and renews a cordon that was lifted.
  Task<Holdup> mark_nodes();
  /// The Node has joined, or was uncordoned, since the drain.
  [[nodiscard]] bool may_have_taken_pods() const;
  Task<Holdup> perform(Step step, DeletionFacts facts);
  Holdup await_hooks(std::optional<WallTime>& start, std::string_view reason,
                     const std::vector<std::string>& hooks);
  Task<Holdup> drain_node();
  Task<Holdup> await_volumes();
  Task<Holdup> delete_instance();
  Task<Holdup> delete_nodes();

  /// Stores the step's start time, unless it has one.
  Task<void> begin(std::optional<WallTime>& start, std::string_view reason, std::string_view words);
  /// Says whether the reason is another than before.
  bool show_step(std::string_view reason, const std::string& message);
  void report_timeout(Step step);
  [[nodiscard]] Verdict keep_waiting(const TimedWait& wait, Duration period,
                                     std::string_view reason, std::string_view obstacle) const;
  [[nodiscard]] DeletionFacts facts() const;

  MachineTools* tools_;
  Draft<Machine>* draft_;
  std::vector<kube::Node> nodes_;
  NodeState node_state_ = NodeState::none;
};

}  // namespace davit::machine
