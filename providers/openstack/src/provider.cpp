#include <davit/cloud/removal_checks.hpp>
#include <davit/core/text.hpp>

#include "balancer/capability.hpp"
#include "creation.hpp"
#include "routes.hpp"

namespace davit::openstack {
namespace {

/// Begins a `Client` for each call, and hands it to the function that does the work.
class OpenStackProvider final : public Provider,
                                public PowerControl,
                                public RebootControl,
                                public ConsoleOutput,
                                public PagedLookup,
                                public SecurityGroups,
                                public Routes,
                                public LoadBalancers,
                                public FloatingIps,
                                public ConfirmingOwnedResources,
                                public SpecCheck,
                                public NetworkLookup,
                                public Diagnostics {
 public:
  explicit OpenStackProvider(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  [[nodiscard]] std::string name() const override { return std::string(provider_name); }
  [[nodiscard]] bool pauses_each_service() const override { return true; }

  [[nodiscard]] Result<InstanceIdentifier> read_provider_id(std::string_view text) const override {
    DAVIT_TRY(auto id, InstanceIdentifier::parse(text));
    // Firmware spells the UUID in capitals, and Nova finds the server either way.
    id.id = text::to_lower(id.id);
    return id;
  }

  [[nodiscard]] AddressPreference address_preference() const override {
    return {.cidr_order = session_->config().networking.address_sort_order};
  }

  [[nodiscard]] std::set<SpecField> supported_fields() const override {
    return {SpecField::zone,        SpecField::interfaces,      SpecField::security_groups,
            SpecField::key_pair,    SpecField::placement_group, SpecField::user_data,
            SpecField::boot_volume, SpecField::extra_volumes,   SpecField::metadata,
            SpecField::options};
  }

  [[nodiscard]] std::optional<std::vector<PartName>> parts_of(
      const InstanceSpec& spec) const override {
    return part_names(spec);
  }

  Task<Scope> scope() override {
    DAVIT_CO_TRY(const auto login, co_await session_->login());
    co_return login->token.scope;
  }
  Task<Lookup> find(InstanceIdentifier id) override { return query(find_instance, id); }
  Task<Statuses> list(InstanceFilter filter) override { return query(list_instances, filter); }
  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override {
    return change(create_instance, std::move(spec), owner);
  }
  Task<void> destroy(InstanceIdentifier id) override {
    DAVIT_CO_CHECK(co_await change(delete_server, id, std::optional<OwnerMark>()));
    co_return ok();
  }
  Task<void> start(InstanceIdentifier id) override { return change(set_power, id, true); }
  Task<void> stop(InstanceIdentifier id) override { return change(set_power, id, false); }
  Task<void> reboot(InstanceIdentifier id, RebootKind kind) override {
    return change(request_reboot, id, kind);
  }
  Task<std::string> console_output(InstanceIdentifier id) override {
    return query(fetch_console, id);
  }
  /// A lookup takes Nova and Neutron about 100 ms. Nova takes 7 ms for each server in a detailed
  /// list, and 0.2 ms in a brief one.
  [[nodiscard]] ListCosts list_costs() const override {
    return {.brief = 0.002, .detailed = 0.07, .longest_page = ids_per_request};
  }
  [[nodiscard]] std::vector<FilteredBatch> select(LookupBatch batch) const override {
    return session_->known_servers.select(std::move(batch));
  }
  Task<BriefList> list_briefly(ListFilter filter, std::size_t limit) override {
    return query(list_servers_briefly, std::move(filter), limit);
  }
  Task<Statuses> read_page(PageRequest page) override {
    return query(read_instance_page, std::move(page));
  }
  Task<Attachment> attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                      OwnerMark owner) override {
    return change(attach_address, id, std::move(spec), owner);
  }
  Task<std::vector<OwnedResource>> list_owned(OwnerFilter filter) override {
    return query(list_owned_resources, filter);
  }
  Task<bool> remove_if_found(OwnedResource resource) override {
    return change(remove_owned_resource, resource);
  }
  Task<void> check_spec(InstanceSpec spec, std::optional<FloatingIpSpec> floating_ip) override {
    return query(check_instance, std::move(spec), floating_ip);
  }
  Task<void> check_network(std::string network) override {
    DAVIT_CO_CHECK(co_await query(network_id_of, network));
    co_return ok();
  }
  Task<std::vector<Finding>> diagnose() override { return diagnose_session(session_); }

  Task<std::vector<SecurityGroupStatus>> list_security_groups(OwnerFilter filter) override {
    return query(list_groups, filter);
  }
  Task<std::optional<SecurityGroupStatus>> find_security_group(std::string id) override {
    return query(find_group, id);
  }
  Task<SecurityGroupStatus> create_security_group(std::string name, std::string /*network*/,
                                                  OwnerMark owner) override {
    return change(create_group, name, owner);
  }
  Task<void> add_security_rules(std::string group_id, std::vector<SecurityRule> rules) override {
    return change(add_rules, group_id, std::move(rules));
  }
  Task<void> remove_security_rules(std::string /*group_id*/,
                                   std::vector<SecurityRule> rules) override {
    return change(remove_rules, std::move(rules));
  }
  Task<bool> delete_security_group(std::string id) override { return change(delete_group, id); }

  [[nodiscard]] std::string why_routes_are_off() const override {
    return session_->config().router_id.empty() ? "[Route] router-id is not set" : "";
  }
  Task<std::vector<RouteStatus>> list_routes() override { return query(list_router_routes); }
  Task<RouteResults> add_routes(std::vector<Route> routes) override {
    return change(add_router_routes, std::move(routes));
  }
  Task<RouteResults> remove_routes(std::vector<Route> routes) override {
    return change(remove_router_routes, std::move(routes));
  }

  Task<std::string> why_load_balancers_are_off() override { return balancer::why_off(session_); }
  [[nodiscard]] std::vector<owned::Kind> load_balancer_kinds() const override {
    return balancer::kinds();
  }
  Task<std::shared_ptr<LoadBalancerSnapshot>> read_load_balancer(LoadBalancerSpec spec,
                                                                 owned::Record record,
                                                                 owned::Depth depth) override {
    return query(balancer::read_snapshot, std::move(spec), std::move(record), depth);
  }
  Task<MarkedParts> list_load_balancer_parts(OwnerFilter filter) override {
    return query(balancer::list_parts, filter);
  }

 private:
  /// Runs it once more if the credentials moved to another project under it.
  template <class T, class... Arguments>
  Task<T> query(Task<T> (*operation)(Client, Arguments...), Arguments... arguments) {
    for (bool last = false;; last = true) {
      DAVIT_CO_TRY(const auto client, co_await Client::begin(session_));
      auto result = co_await operation(client, arguments...);
      if (result) co_return result;
      if (last || result.error().code != Code::not_mine) {
        co_return fail(client.with_awaited_services(std::move(result).error()));
      }
    }
  }

  /// Its error tells truly whether it may have taken effect.
  template <class T, class... Arguments>
  Task<T> change(Task<T> (*operation)(Client, Arguments...), Arguments... arguments) {
    const auto client = co_await Client::begin(session_);
    if (!client) co_return fail(kit::EffectTracker().with_true_outcome(client.error()));
    auto result = co_await operation(*client, std::move(arguments)...);
    if (!result) co_return fail(client->with_true_outcome(std::move(result).error()));
    co_return result;
  }

  std::shared_ptr<Session> session_;
};

/// Logs the warnings when they change, since the file is read every few seconds.
ConfigSource config_source_for(const ProviderSettings& settings) {
  return [settings, files = FileReader(),
          logged = std::vector<std::string>()]() mutable -> Result<Config> {
    DAVIT_TRY(auto loaded, load_config(settings.config_file, settings.environment, files));
    if (loaded.warnings != logged) {
      for (const auto& warning : loaded.warnings) settings.context.log->warning(warning);
      logged = std::move(loaded.warnings);
    }
    return std::move(loaded.config);
  };
}

}  // namespace

Result<std::shared_ptr<Provider>> make_provider(Context context, ConfigSource source,
                                                http::TransportFactory make_transport) {
  auto session =
      std::make_shared<Session>(std::move(context), std::move(source), std::move(make_transport));
  DAVIT_CHECK(session->read_config());
  return std::make_shared<OpenStackProvider>(std::move(session));
}

ProviderEntry provider_entry() {
  return {.name = std::string(provider_name),
          .description = "OpenStack, configured by cloud.conf, clouds.yaml or OS_* variables",
          .capabilities = capabilities_of<OpenStackProvider>(),
          .make = [](const ProviderSettings& settings) {
            return make_provider(settings.context, config_source_for(settings));
          }};
}

}  // namespace davit::openstack
