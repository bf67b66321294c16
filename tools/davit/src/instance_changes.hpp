#pragma once

#include <optional>
#include <ostream>
#include <string>

#include <davit/cloud/instance_actions.hpp>
#include <davit/cloud/instance_driver.hpp>
#include <davit/cloud/owned/engine.hpp>

namespace davit::command {

/// The cluster in the mark of all that `davit instance create` makes.
inline constexpr std::string_view command_line_cluster = "davit-cli";

/// The mark of what `davit instance create` makes under that name.
OwnerMark mark_for_name(std::string_view name);

/// Carries out what `davit instance` asks of the cloud, and tells of its progress.
class InstanceChanges {
 public:
  /// Without `wait`, each change returns once the cloud has accepted all of it.
  InstanceChanges(Cloud cloud, std::shared_ptr<Clock> clock, std::ostream& progress, bool wait);

  /// `reference` is a providerID, an id or a name. `Code::not_found` if it names nothing.
  Task<InstanceStatus> resolve(std::string reference);

  /// The mark follows from the name, so running it again resumes. It stores no record. If lists
  /// still hide an interrupted run's instance, a second is made, and the first is deleted only if
  /// lists show it by then.
  Task<InstanceStatus> create(InstanceSpec spec, std::optional<FloatingIpSpec> floating_ip);
  /// Also removes what `create` made for it, even if no instance came of that.
  Task<void> remove(std::string reference, bool force);
  Task<InstanceStatus> set_power(std::string reference, bool on);
  Task<InstanceStatus> reboot(std::string reference, RebootKind kind);

 private:
  /// The instance that an earlier run made. Fails if its spec differs, or the name is another's.
  Task<std::optional<InstanceStatus>> find_earlier(InstanceSpec spec, std::string pool);
  [[nodiscard]] std::shared_ptr<InstanceDriver> driver_for(std::string name) const;
  owned::WaitOptions reporting();
  /// For an instance that is not ours, and so has no parts that go with it.
  Task<void> remove_alone(InstanceIdentifier id);
  /// For an instance whose change the cloud has accepted.
  Task<InstanceStatus> await_state(InstanceStatus instance, InstanceState wanted);
  Task<InstanceStatus> refresh(const InstanceStatus& instance);
  /// Unless that was the last news.
  void tell(const std::string& news);
  /// Tells `news`, and waits before the next look.
  Task<void> pause(const std::string& news);

  Cloud cloud_;
  owned::Engine engine_;
  std::shared_ptr<Clock> clock_;
  std::ostream* progress_;
  bool wait_;
  TimePoint began_;
  std::string last_news_;
};

}  // namespace davit::command
