#include <cmath>

#include <davit/cloud/removal_checks.hpp>

#include "config/settings.hpp"
#include "endpoints.hpp"
#include "nlb/state.hpp"
#include "operations.hpp"
#include "routes.hpp"

namespace davit::ec2 {
namespace {

Task<std::vector<Finding>> diagnose_account(Client client) {
  const auto listed = co_await client.fetch(Call("DescribeInstances").set("MaxResults", "5"));
  co_return std::vector<Finding>{
      {.subject = "region", .detail = client.scope().region},
      {.subject = "account", .detail = client.scope().project},
      {.subject = "identity", .detail = client.identity().arn},
      {.subject = "EC2 endpoint", .detail = client.config().ec2.url},
      {.subject = "STS endpoint", .detail = client.config().sts.url},
      {.subject = "ELB endpoint", .detail = client.config().load_balancers.endpoint.url},
      {.subject = "list instances",
       .detail = listed ? "allowed" : listed.error().message,
       .problem = !listed}};
}

Task<xml::Document> fetch_reply(Client client, Call call) {
  co_return co_await client.fetch(std::move(call));
}

class Ec2Provider final : public Provider,
                          public PowerControl,
                          public RebootControl,
                          public ConsoleOutput,
                          public BatchLookup,
                          public SecurityGroups,
                          public Routes,
                          public LoadBalancers,
                          public FloatingIps,
                          public ConfirmingOwnedResources,
                          public SpecCheck,
                          public NetworkLookup,
                          public Diagnostics {
 public:
  explicit Ec2Provider(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  [[nodiscard]] std::string name() const override { return std::string(provider_name); }

  [[nodiscard]] std::set<SpecField> supported_fields() const override {
    return {SpecField::zone,        SpecField::interfaces,      SpecField::security_groups,
            SpecField::key_pair,    SpecField::placement_group, SpecField::user_data,
            SpecField::boot_volume, SpecField::extra_volumes,   SpecField::metadata,
            SpecField::options};
  }

  [[nodiscard]] AddressPreference address_preference() const override {
    const auto families = session_->config().ip_families;
    return {.ipv6_first = families == IpFamilies::ipv6 || families == IpFamilies::ipv6_then_ipv4};
  }

  /// As upstream, it also reads a bare "i-7", and ignores slashes at the end.
  [[nodiscard]] Result<InstanceIdentifier> read_provider_id(std::string_view text) const override {
    text = text.substr(0, text.find_last_not_of('/') + 1);
    if (!is_id(text, "i")) return InstanceIdentifier::parse(text);
    return InstanceIdentifier{.provider = name(), .id = std::string(text)};
  }

  /// The root volume and the extra ones, which all get the instance's tags. An image may add more.
  [[nodiscard]] std::optional<std::vector<PartName>> parts_of(
      const InstanceSpec& spec) const override {
    return std::vector(1 + spec.extra_volumes.size(), PartName{ResourceKind::volume, spec.name});
  }

  Task<Scope> scope() override {
    DAVIT_CO_TRY(const auto identity, co_await session_->identity());
    co_return identity->scope;
  }
  Task<Lookup> find(InstanceIdentifier id) override { return run(find_instance, id); }
  Task<Statuses> list(InstanceFilter filter) override { return run(list_instances, filter); }
  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override {
    return run_once(create_instance, std::move(spec), owner);
  }
  Task<void> destroy(InstanceIdentifier id) override {
    DAVIT_CO_CHECK(co_await run(terminate_instance, id));
    co_return ok();
  }
  Task<void> start(InstanceIdentifier id) override { return run(set_power, id, true); }
  Task<void> stop(InstanceIdentifier id) override { return run(set_power, id, false); }
  Task<void> reboot(InstanceIdentifier id, RebootKind kind) override {
    return run_once(request_reboot, id, kind);
  }
  Task<std::string> console_output(InstanceIdentifier id) override {
    return run(fetch_console, id);
  }
  /// EC2 throttles by the request, so a batch costs little more than one lookup.
  Task<double> batch_cost(std::size_t count) override {
    co_return 0.5 + std::ceil(static_cast<double>(count) / most_filter_values);
  }
  Task<Statuses> find_many(LookupBatch batch) override {
    return run(find_instances, std::move(batch));
  }
  Task<Attachment> attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                      OwnerMark owner) override {
    return run_once(attach_address, id, std::move(spec), owner);
  }
  Task<std::vector<OwnedResource>> list_owned(OwnerFilter filter) override {
    return run(list_owned_resources, filter);
  }
  Task<bool> remove_if_found(OwnedResource resource) override {
    return run(remove_owned_resource, resource);
  }
  Task<void> check_spec(InstanceSpec spec, std::optional<FloatingIpSpec> floating_ip) override {
    return run(check_instance, std::move(spec), floating_ip);
  }
  Task<void> check_network(std::string network) override { return run(require_network, network); }
  Task<std::vector<Finding>> diagnose() override { return run(diagnose_account); }

  Task<std::vector<SecurityGroupStatus>> list_security_groups(OwnerFilter filter) override {
    return run(list_groups, filter);
  }
  Task<std::optional<SecurityGroupStatus>> find_security_group(std::string id) override {
    return run(find_group, id);
  }
  Task<SecurityGroupStatus> create_security_group(std::string name, std::string network,
                                                  OwnerMark owner) override {
    return run_once(create_group, name, network, owner);
  }
  Task<void> add_security_rules(std::string group_id, std::vector<SecurityRule> rules) override {
    return run(add_rules, group_id, std::move(rules));
  }
  Task<void> remove_security_rules(std::string group_id, std::vector<SecurityRule> rules) override {
    return run(remove_rules, group_id, std::move(rules));
  }
  Task<bool> delete_security_group(std::string id) override { return run(delete_group, id); }

  [[nodiscard]] std::string why_routes_are_off() const override {
    return why_no_route_table(session_->config());
  }
  Task<std::vector<RouteStatus>> list_routes() override { return run(list_table_routes); }
  Task<RouteResults> add_routes(std::vector<Route> routes) override {
    return run(add_table_routes, std::move(routes));
  }
  Task<RouteResults> remove_routes(std::vector<Route> routes) override {
    return run(remove_table_routes, std::move(routes));
  }

  [[nodiscard]] std::string why_declined(const LoadBalancerSpec& spec) const override {
    return nlb::why_declined(spec);
  }
  [[nodiscard]] std::vector<owned::Kind> load_balancer_kinds() const override {
    return nlb::kinds();
  }
  Task<std::shared_ptr<LoadBalancerSnapshot>> read_load_balancer(LoadBalancerSpec spec,
                                                                 owned::Record record,
                                                                 owned::Depth depth) override {
    DAVIT_CO_TRY(auto state, co_await run(nlb::read, std::move(spec), std::move(record), depth));
    co_return nlb::make_snapshot(
        std::move(state), [this](Call call) { return run_once(fetch_reply, std::move(call)); });
  }
  Task<MarkedParts> list_load_balancer_parts(OwnerFilter filter) override {
    return run(nlb::list_parts, filter);
  }

 private:
  /// Runs `operation`, and once more if its credentials were refused and the account has new ones.
  template <class T, class... Arguments>
  Task<T> run_noting(kit::EffectTracker& effects, Task<T> (*operation)(Client, Arguments...),
                     Arguments... arguments) {
    DAVIT_CO_TRY(const auto client, co_await Client::begin(session_, effects));
    auto result = co_await operation(client, arguments...);
    if (result || result.error().code != Code::unauthenticated) co_return result;
    session_->distrust(client.identity());
    const auto renewed = co_await Client::begin(session_, effects);
    if (!renewed || renewed->scope() != client.scope() ||
        renewed->identity().credentials == client.identity().credentials) {
      co_return result;
    }
    co_return co_await operation(*renewed, std::move(arguments)...);
  }

  /// For what is safe to repeat, whatever came of it.
  template <class T, class... Arguments>
  Task<T> run(Task<T> (*operation)(Client, Arguments...), Arguments... arguments) {
    kit::EffectTracker effects;
    co_return co_await run_noting(effects, operation, std::move(arguments)...);
  }

  /// The error says whether it may have taken effect, and so must not be repeated blindly.
  template <class T, class... Arguments>
  Task<T> run_once(Task<T> (*operation)(Client, Arguments...), Arguments... arguments) {
    kit::EffectTracker effects;
    auto result = co_await run_noting(effects, operation, std::move(arguments)...);
    if (!result) co_return fail(effects.with_true_outcome(std::move(result).error()));
    co_return result;
  }

  std::shared_ptr<Session> session_;
};

Result<std::shared_ptr<Provider>> make_from_settings(const ProviderSettings& given) {
  DAVIT_TRY(auto settings, load_settings(given.context, given.config_file, given.environment));
  for (const auto& warning : settings.warnings) given.context.log->warning(warning);
  return make_provider(given.context, std::move(settings.config), std::move(settings.credentials));
}

}  // namespace

Result<std::shared_ptr<Provider>> make_provider(Context context, Config config,
                                                std::shared_ptr<CredentialSource> credentials,
                                                const http::TransportFactory& make_transport) {
  if (!credentials) return fail(Code::invalid_argument, "there is no credential source");
  DAVIT_TRY(auto completed, complete(std::move(config)));
  DAVIT_TRY(auto transport,
            make_transport(context, {.tls = completed.tls, .proxy = completed.proxy}));
  return std::make_shared<Ec2Provider>(std::make_shared<Session>(
      std::move(context), std::move(completed), std::move(credentials), transport));
}

ProviderEntry provider_entry() {
  return {.name = "ec2",
          .description = "Amazon EC2, configured by a cloud config, AWS_* variables or ~/.aws",
          .capabilities = capabilities_of<Ec2Provider>(),
          .make = make_from_settings};
}

}  // namespace davit::ec2
