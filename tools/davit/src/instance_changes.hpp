#pragma once

#include <optional>
#include <ostream>
#include <string>

#include <davit/cloud/cloud.hpp>

namespace davit::command {

/// The cluster in the mark of all that `davit instance create` makes.
inline constexpr std::string_view command_line_cluster = "davit-cli";

/// Carries out what `davit instance` asks of the cloud, and tells of its progress.
class InstanceChanges {
 public:
  /// Without `wait`, each change returns once the cloud has accepted all of it.
  InstanceChanges(Cloud cloud, std::shared_ptr<Clock> clock, std::ostream& progress, bool wait);

  /// `reference` is a providerID, an id or a name. `Code::not_found` if it names nothing.
  Task<InstanceStatus> resolve(std::string reference);

  /// The mark follows from the name, so running it again resumes and never duplicates.
  Task<InstanceStatus> create(InstanceSpec spec, std::optional<FloatingIpSpec> floating_ip);
  /// Also removes what `create` made for it, even if no instance came of that.
  Task<void> remove(std::string reference, bool force);
  Task<InstanceStatus> set_power(std::string reference, bool on);

 private:
  Task<InstanceStatus> launch(const InstanceSpec& spec, Ownership ownership);
  Task<IpAddress> attach(const InstanceStatus& instance, const FloatingIpSpec& spec,
                         Ownership ownership);
  Task<InstanceStatus> await_state(InstanceStatus instance, InstanceState wanted);
  Task<InstanceStatus> await_address(InstanceStatus instance, IpAddress address);
  Task<InstanceStatus> refresh(const InstanceStatus& instance);
  Task<void> remove_marked(Ownership ownership, std::optional<InstanceIdentifier> id);
  Task<void> remove_unmarked(InstanceIdentifier id);
  /// Tells `news` unless that was the last, and waits before the next look.
  Task<void> pause(std::string news);

  Cloud cloud_;
  std::shared_ptr<Clock> clock_;
  std::ostream* progress_;
  bool wait_;
  TimePoint began_;
  std::string last_news_;
};

}  // namespace davit::command
