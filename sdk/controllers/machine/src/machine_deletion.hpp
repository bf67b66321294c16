#pragma once

#include "instance_reconciler.hpp"
#include "node_link.hpp"

namespace davit::machine {

struct DeletionDependencies {
  kube::Client client;
  Cloud cloud;
  Options options;
  Instances* instances;
  std::shared_ptr<kube::Cache<kube::Node>> nodes;
};

/// Takes every step that needs no waiting: hooks, drain, volumes, hooks, instance and Node.
Task<Blocker> delete_machine(DeletionDependencies with, runtime::StatusWriter<Machine>& writer,
                             InstanceTemplate wanted);
/// The value of `drain::removing_annotation` on the Machine's Nodes.
std::string remover_name(const Machine& machine);

}  // namespace davit::machine
