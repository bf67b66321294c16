#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/instance_actions.hpp>
#include <davit/cloud/load_balancer.hpp>
#include <davit/cloud/registry.hpp>
#include <davit/cloud/removal_checks.hpp>
#include <davit/cloud/routes.hpp>
#include <davit/cloud/security_group.hpp>

namespace davit::fake {

enum class Operation {
  scope,
  find,
  find_many,
  list,
  create,
  destroy,
  start,
  stop,
  attach_floating_ip,
  list_owned,
  remove_owned,
  list_security_groups,
  find_security_group,
  create_security_group,
  add_security_rules,
  remove_security_rules,
  delete_security_group,
  check_network,
  check_spec,
  reboot,
  console_output,
  // The subject of these five is `LoadBalancerSpec::name`.
  read_load_balancer,
  create_load_balancer,
  update_load_balancer,
  attach_load_balancer_address,
  remove_load_balancer_part,
  list_load_balancer_parts,
  list_routes,
  add_routes,
  remove_routes,
};

std::string_view to_string(Operation operation);

struct Call {
  Operation operation = Operation::find;
  /// The id, name or owner that it was about.
  std::string subject;
  TimePoint time;
};

/// How the cloud behaves from now on.
struct Behaviour {
  /// Of every call but `scope`.
  Duration latency{};
  /// How long a new resource stays out of lists and lookups.
  Duration lag{};
  Duration boot_time{};
  Duration deletion_time{};
  /// Calls beyond this many in a second are throttled, with a `retry_after`. Zero for no limit.
  int calls_per_second = 0;
  /// What `batch_cost` answers.
  double batch_cost = 2;
  /// Every lookup answers `Absent` and every list is empty, although the instances live on.
  bool false_absence = false;
  /// If set, each new instance ends in `failed` with this text.
  std::string boot_fault;
  /// Of a start, a stop or a reboot. Meanwhile it is "powering-on", "powering-off" or "rebooting".
  Duration power_time = std::chrono::milliseconds(500);
  /// The networks that exist. If empty, every name is one.
  std::vector<std::string> networks;
  /// The `reason` of each `Absent`.
  std::string absence_reason;
  /// The images that exist. If empty, every name is one.
  std::vector<std::string> images;
  /// Of every instance.
  std::string console_output = "login: ";
  /// How long a load balancer is pending after its create, and after each change.
  Duration balancer_time{};
  /// If set, each new load balancer ends in `failed` with this text.
  std::string balancer_fault;
  /// What `why_load_balancers_are_off` answers.
  std::string why_balancers_are_off;
};

/// A failure on demand.
struct Fault {
  enum class Kind {
    /// The call has no effect and answers `error`.
    fail,
    /// The call has its effect, and then answers `error`.
    fail_after_effect,
    /// The call never answers.
    hang,
  };
  static constexpr int always = -1;

  /// Empty for any but `scope`.
  std::optional<Operation> operation;
  /// Empty for any.
  std::string subject;
  Kind kind = Kind::fail;
  Error error{.code = Code::unavailable, .message = "injected fault"};
  /// How many matching calls pass before it strikes, and how many it then strikes.
  int skip = 0;
  int times = 1;
};

/// The fake reads these keys of `LoadBalancerSpec::options`, and warns of others under "fake/":
///
///     fake/internal   "true" or "false": publish `private_address`, and hold no other
///     fake/proxied    "true" or "false": `LoadBalancerStatus::proxied`
///     fake/hostname   publish this and no address
///     fake/declined   the answer of `why_declined`
///     fake/id         set by each status, and never read
struct LoadBalancer {
  enum class State { pending, active, failed, deleting };

  std::string id;
  /// "CLUSTER/NAMESPACE/NAME", which need not be unique.
  std::string name;
  /// Empty if an earlier manager made it.
  std::optional<OwnerMark> owner;
  State state = State::pending;
  std::string fault;
  std::string private_address;
  /// What it serves: a spec without its names, `options` and `published`.
  LoadBalancerSpec spec;
};

/// A public address, which outlives its balancer. None is made for a spec that names an address.
struct LoadBalancerAddress {
  std::string id;
  /// These two are as its first balancer's.
  std::string name;
  std::optional<OwnerMark> owner;
  std::string address;
  std::string attached_to;
};

/// A stateful cloud in memory, named "fake". It makes ports, volumes and floating IPs as a real
/// cloud does, so that tests can see a leak. Its first scope is "region-1/project-1".
///
/// A create or an attach searches for its mark and then acts, so two at once make two resources.
/// `remove_if_found` counts as `Operation::destroy` or `Operation::remove_owned`.
class FakeProvider final : public Provider,
                           public PowerControl,
                           public RebootControl,
                           public ConsoleOutput,
                           public BatchLookup,
                           public SecurityGroups,
                           public LoadBalancers,
                           public Routes,
                           public FloatingIps,
                           public ConfirmingOwnedResources,
                           public SpecCheck,
                           public NetworkLookup {
 public:
  explicit FakeProvider(Context context);
  ~FakeProvider() override;

  /// Adds a running, unmarked instance with one address, as if made by hand.
  InstanceStatus add_instance(std::string name);
  /// Adds exactly this one. An identifier that is left empty is generated.
  InstanceStatus add_instance(InstanceStatus::Fields fields);
  void edit_instance(const std::string& id,
                     const std::function<void(InstanceStatus::Fields&)>& edit);
  /// Deletes it at once, behind the controllers' backs.
  void erase_instance(const std::string& id);
  /// Copies an instance or a part with its mark, as a user's tool would, and gives the new id. The
  /// copy is made now, is attached to nothing, and keeps the name unless it is given one.
  std::string copy(const std::string& id, std::string name = {});
  /// The same for a part, but the cloud says where the copy came from, as for a restored volume.
  std::string restore(const std::string& id, std::string name = {});
  /// Adds an active, unmarked one with its address, as an earlier manager would have left it.
  LoadBalancer add_load_balancer(const LoadBalancerSpec& spec);
  /// Causes drift or a failure.
  void edit_load_balancer(const std::string& id, const std::function<void(LoadBalancer&)>& edit);
  /// Deletes a balancer or an address at once, as if by hand.
  void erase_load_balancer_part(const std::string& id);
  /// For `time` it is in no list, and every request about it is answered not-found.
  void hide(const std::string& id, Duration time);
  /// The same for everything of a kind, also what is made meanwhile.
  void hide(ResourceKind kind, Duration time);
  /// Swaps the credentials. What was made in another scope lives on, out of sight.
  void set_scope(Scope scope);

  /// Its one table, to read or to edit by hand.
  std::vector<RouteStatus>& route_table();

  Behaviour& behaviour();
  void inject(Fault fault);
  void clear_faults();

  /// The truth, whatever the scope, lag and faults.
  [[nodiscard]] std::vector<InstanceStatus> instances() const;
  /// Every port, volume and floating IP.
  [[nodiscard]] std::vector<OwnedResource> resources() const;
  [[nodiscard]] std::vector<SecurityGroupStatus> security_groups() const;
  [[nodiscard]] std::vector<LoadBalancer> load_balancers() const;
  [[nodiscard]] std::vector<LoadBalancerAddress> load_balancer_addresses() const;
  /// As its spec gave them.
  [[nodiscard]] std::vector<std::string> security_groups_of(const std::string& instance) const;

  /// Every call but `scope` and `batch_cost`, in order.
  [[nodiscard]] const std::vector<Call>& calls() const;
  [[nodiscard]] int count(Operation operation) const;
  void clear_calls();

  [[nodiscard]] std::string name() const override;
  [[nodiscard]] std::set<SpecField> supported_fields() const override;
  Task<Scope> scope() override;
  Task<Lookup> find(InstanceIdentifier id) override;
  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) override;
  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override;
  Task<void> destroy(InstanceIdentifier id) override;
  Task<void> start(InstanceIdentifier id) override;
  Task<void> stop(InstanceIdentifier id) override;
  Task<void> reboot(InstanceIdentifier id, RebootKind kind) override;
  Task<std::string> console_output(InstanceIdentifier id) override;
  Task<double> batch_cost(std::size_t count) override;
  Task<std::vector<InstanceStatus>> find_many(LookupBatch batch) override;
  Task<Attachment> attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                      OwnerMark owner) override;
  Task<std::vector<OwnedResource>> list_owned(OwnerFilter filter) override;
  [[nodiscard]] std::optional<std::vector<PartName>> parts_of(
      const InstanceSpec& spec) const override;
  Task<bool> remove_if_found(OwnedResource resource) override;
  Task<void> check_spec(InstanceSpec spec, std::optional<FloatingIpSpec> floating_ip) override;
  Task<void> check_network(std::string network) override;
  Task<std::vector<SecurityGroupStatus>> list_security_groups(OwnerFilter filter) override;
  Task<std::optional<SecurityGroupStatus>> find_security_group(std::string id) override;
  Task<SecurityGroupStatus> create_security_group(std::string name, std::string network,
                                                  OwnerMark owner) override;
  Task<void> add_security_rules(std::string group_id, std::vector<SecurityRule> rules) override;
  Task<void> remove_security_rules(std::string group_id, std::vector<SecurityRule> rules) override;
  Task<bool> delete_security_group(std::string id) override;
  Task<std::string> why_load_balancers_are_off() override;
  [[nodiscard]] std::string why_declined(const LoadBalancerSpec& spec) const override;
  [[nodiscard]] std::vector<owned::Kind> load_balancer_kinds() const override;
  Task<std::shared_ptr<LoadBalancerSnapshot>> read_load_balancer(LoadBalancerSpec spec,
                                                                 owned::Record record,
                                                                 owned::Depth depth) override;
  Task<MarkedParts> list_load_balancer_parts(OwnerFilter filter) override;
  Task<std::vector<RouteStatus>> list_routes() override;
  Task<RouteResults> add_routes(std::vector<Route> routes) override;
  Task<RouteResults> remove_routes(std::vector<Route> routes) override;

 private:
  InstanceStatus boot(const InstanceSpec& spec, const OwnerMark& owner);
  Result<void> begin_deletion(const InstanceIdentifier& id);
  Result<void> change_power(const InstanceIdentifier& id, Operation operation);

  struct World;
  std::unique_ptr<World> world_;
};

/// Its configuration file, if there is one, names a running instance on each line. A cloud with a
/// name has that as its project.
ProviderEntry provider_entry();

}  // namespace davit::fake
