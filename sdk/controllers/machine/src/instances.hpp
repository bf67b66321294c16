#pragma once

#include <set>

#include <davit/cloud/instance_driver.hpp>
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

/// Gives a record that has no `parts` those that follow from release 0.1's fields, or from a
/// backup's annotations. `created` is when its object was.
void recover_parts(InstanceRecord& record, const Cloud& cloud, const InstanceDriver& driver,
                   WallTime created);

/// Runs the engine on the instance of a Machine or a bastion, and puts the result as a condition.
/// Each `record` has a mark, and is part of its `writer`'s status.
class Instances {
 public:
  using Writer = runtime::StatusWriterBase;

  Instances(kube::Client client, const Cloud& cloud, const Options& options);

  Task<StatusUpdate> ensure(Writer& writer, InstanceRecord& record, InstanceTemplate wanted,
                            bool unique_name);
  /// Changes nothing in the cloud. Empty if no instance has been made.
  Task<std::optional<StatusUpdate>> observe(Writer& writer, InstanceRecord& record,
                                            InstanceTemplate wanted);
  /// Why the instance could not be removed now.
  Task<Blocker> check_removal(Writer& writer, InstanceRecord& record, InstanceTemplate wanted);
  /// `reason` is shown while the removal is under way.
  Task<Blocker> remove(Writer& writer, InstanceRecord& record, InstanceTemplate wanted,
                       std::string reason);
  /// Why no instance could be made from `wanted`. `ns` holds its Secret.
  Task<Blocker> check_spec(InstanceTemplate wanted, std::string ns);
  /// A restore of etcd can undo the record of what was made. This gives a record for the first
  /// resource that the cloud lists under `filter` and that `accept`, if it is set, takes.
  Task<std::optional<InstanceRecord>> find_unrecorded(
      OwnerFilter filter, std::function<bool(const OwnedResource&)> accept = nullptr);

  /// `reason` is for an error that has none of its own.
  [[nodiscard]] StatusUpdate describe(const Error& error, std::string reason = "CloudError") const;
  /// For an error of a call that was given the user's spec.
  [[nodiscard]] StatusUpdate describe_refusal(const Error& error, std::string reason) const;
  [[nodiscard]] const owned::Engine& engine() const { return engine_; }

 private:
  std::shared_ptr<InstanceDriver> prepare(Writer& writer, InstanceRecord& record,
                                          InstanceRequest request) const;
  /// Notes in `record` what the engine's call has shown.
  StatusUpdate conclude(Writer& writer, InstanceRecord& record, const InstanceTemplate& wanted,
                        const InstanceDriver& driver, const Result<owned::Progress>& progress);
  Task<Blocker> read_user_data(InstanceTemplate& wanted, std::string ns);

  kube::Client client_;
  Cloud cloud_;
  Options options_;
  owned::Engine engine_;
  /// The ids of the spared resources that an event has named.
  std::set<std::string> reported_;
};

}  // namespace davit::machine
