#pragma once

#include "instance_reconciler.hpp"
#include "node_link.hpp"

namespace davit::machine {

/// One reconcile of a Machine that is being deleted.
struct MachineDeletion {
  runtime::StatusWriter<Machine>& writer;
  OwnedInstance instance;
  const kube::Cache<kube::Node>& node_cache;
  Machine::Status& status = writer.status();
  Dependencies& with = instance.with;
  std::string remover = "Machine " + writer.metadata().key().to_string();
  std::vector<kube::Node> nodes;

  /// Takes every step that needs no waiting.
  Task<Blocker> run();
  /// Gives the Nodes back, for a Machine that is abandoned.
  Task<void> unmark_nodes();

 private:
  Task<void> mark_nodes();
  Task<Blocker> perform(DeletionStep step);
  Task<Blocker> drain_node();
  Task<Blocker> await_volumes();
  StatusUpdate keep_waiting(DeletionStep step, std::string_view obstacle, bool soon = false);
  [[nodiscard]] WallTime now() const;
};

}  // namespace davit::machine
