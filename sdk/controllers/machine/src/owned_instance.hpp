#pragma once

#include <set>

#include <davit/cloud/owned/engine.hpp>
#include <davit/machine/controllers.hpp>
#include <davit/runtime/status_writer.hpp>

#include "resources.hpp"

namespace davit::machine {

using runtime::Requeue;
using runtime::Severity;
using runtime::StatusUpdate;
/// What holds something up. Empty if nothing does.
using Blocker = std::optional<StatusUpdate>;

/// What a controller works with, in one of its clouds.
struct Dependencies {
  kube::Client client;
  Clouds clouds;
  std::string cloud_name;
  Cloud cloud;
  Options options;
  owned::Engine engine;
  /// The ids of the spared resources that an event has named.
  std::set<std::string> reported;

  /// `reason` is for an error that has none of its own.
  [[nodiscard]] StatusUpdate describe(const Error& error, std::string reason = "CloudError") const;
  /// The same for an error of a call that was given the user's spec.
  [[nodiscard]] StatusUpdate describe_refusal(const Error& error,
                                              std::string reason = "CloudError") const;
  void report_spared(runtime::StatusWriterBase& writer, const owned::Progress& progress);
};

/// Makes the cluster's security groups, or removes them, and sets their condition.
Task<StatusUpdate> advance_groups(Dependencies& with, runtime::StatusWriter<CloudCluster>& writer);

/// The instance of a Machine or a bastion, for one reconcile. It runs the engine on `record`, which
/// is part of the writer's status, and puts the result as a condition.
struct OwnedInstance {
  Dependencies& with;
  runtime::StatusWriterBase& writer;
  InstanceRecord& record;
  InstanceTemplate wanted;

  Task<StatusUpdate> ensure();
  /// Changes nothing in the cloud. Empty if no instance has been made.
  Task<std::optional<StatusUpdate>> observe();
  /// Why the instance could not be removed now.
  Task<Blocker> check_removal();
  /// `reason` is shown while the removal is under way.
  Task<Blocker> remove(std::string reason);
  /// What a create waits for. Reads the user data into `wanted`, unless the instance exists.
  Task<Blocker> prepare_create();

 private:
  /// Also gives a record without `parts` those that follow from 0.1's fields, or from a backup.
  std::shared_ptr<InstanceDriver> make_driver(const InstanceRequest& request);
  StatusUpdate conclude(const InstanceDriver& driver, const Result<owned::Progress>& progress);
};

}  // namespace davit::machine
