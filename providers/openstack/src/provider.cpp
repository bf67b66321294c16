#include <davit/core/detail/text.hpp>

#include "create.hpp"
#include "diagnose.hpp"
#include "floating_ips.hpp"
#include "lookup.hpp"
#include "openstack_provider.hpp"
#include "owned.hpp"
#include "references.hpp"
#include "security_groups.hpp"
#include "servers.hpp"

namespace davit::openstack {
namespace {

/// Runs a `query`, once more if the credentials moved to another project under it.
template <class T, class... Arguments>
Task<T> run_query(std::shared_ptr<Session> session, Task<T> (*query)(Client, Arguments...),
                  Arguments... arguments) {
  for (bool last = false;; last = true) {
    DAVIT_CO_TRY(const auto client, co_await Client::begin(session));
    auto result = co_await query(client, arguments...);
    if (result) co_return result;
    if (last || result.error().code != Code::not_mine) {
      co_return fail(client.with_awaited_services(std::move(result).error()));
    }
  }
}

/// Runs a `change`, whose error then tells truly whether it may have taken effect.
template <class T, class... Arguments>
Task<T> run_change(std::shared_ptr<Session> session, Task<T> (*change)(Client, Arguments...),
                   Arguments... arguments) {
  const auto client = co_await Client::begin(std::move(session));
  if (!client) co_return fail(kit::EffectTracker().with_true_outcome(client.error()));
  auto result = co_await change(*client, std::move(arguments)...);
  if (!result) co_return fail(client->with_true_outcome(std::move(result).error()));
  co_return result;
}

}  // namespace

std::string OpenStackProvider::name() const { return std::string(provider_name); }

Result<InstanceIdentifier> OpenStackProvider::read_provider_id(std::string_view text) const {
  DAVIT_TRY(auto id, InstanceIdentifier::parse(text));
  // Firmware spells the UUID in capitals, and Nova finds the server either way.
  id.id = davit::detail::to_lower(id.id);
  return id;
}

AddressPreference OpenStackProvider::address_preference() const {
  return {.cidr_order = session_->config().networking.address_sort_order};
}

std::set<SpecField> OpenStackProvider::supported_fields() const {
  return {SpecField::zone,        SpecField::interfaces,      SpecField::security_groups,
          SpecField::key_pair,    SpecField::placement_group, SpecField::user_data,
          SpecField::boot_volume, SpecField::extra_volumes,   SpecField::metadata,
          SpecField::options};
}

Task<Scope> OpenStackProvider::scope() {
  DAVIT_CO_TRY(const auto login, co_await session_->login());
  co_return login->token.scope;
}

Task<Lookup> OpenStackProvider::find(InstanceIdentifier id) {
  return run_query(session_, find_instance, std::move(id));
}

Task<std::vector<InstanceStatus>> OpenStackProvider::list(InstanceFilter filter) {
  return run_query(session_, list_instances, std::move(filter));
}

Task<Creation> OpenStackProvider::create(InstanceSpec spec, OwnerMark owner) {
  return run_change(session_, create_instance, std::move(spec), std::move(owner));
}

Task<void> OpenStackProvider::destroy(InstanceIdentifier id) {
  return run_change(session_, delete_server, std::move(id));
}

Task<void> OpenStackProvider::start(InstanceIdentifier id) {
  return run_change(session_, set_server_power, std::move(id), true);
}

Task<void> OpenStackProvider::stop(InstanceIdentifier id) {
  return run_change(session_, set_server_power, std::move(id), false);
}

Task<double> OpenStackProvider::batch_cost(std::size_t count) {
  return run_query(session_, estimate_batch_cost, count);
}

Task<std::vector<InstanceStatus>> OpenStackProvider::find_many(LookupBatch batch) {
  return run_query(session_, find_instances, std::move(batch));
}

Task<std::vector<std::string>> OpenStackProvider::list_ids() {
  return run_query(session_, list_server_ids);
}

Task<Attachment> OpenStackProvider::attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                                       OwnerMark owner) {
  return run_change(session_, attach_address, std::move(id), std::move(spec), std::move(owner));
}

Task<std::vector<OwnedResource>> OpenStackProvider::list_owned(OwnerFilter filter) {
  return run_query(session_, list_owned_resources, std::move(filter));
}

Task<void> OpenStackProvider::remove_owned(OwnedResource resource) {
  return run_change(session_, remove_owned_resource, std::move(resource));
}

Task<void> OpenStackProvider::check_network(std::string network) {
  DAVIT_CO_CHECK(co_await run_query(session_, network_id_of, std::move(network)));
  co_return ok();
}

Task<std::vector<Finding>> OpenStackProvider::diagnose() { return diagnose_session(session_); }

Task<std::vector<SecurityGroupStatus>> OpenStackProvider::list_security_groups(OwnerFilter filter) {
  return run_query(session_, list_groups, std::move(filter));
}

Task<std::optional<SecurityGroupStatus>> OpenStackProvider::find_security_group(std::string id) {
  return run_query(session_, find_group, std::move(id));
}

Task<SecurityGroupStatus> OpenStackProvider::create_security_group(std::string name,
                                                                   std::string /*network*/,
                                                                   OwnerMark owner) {
  return run_change(session_, create_group, std::move(name), std::move(owner));
}

Task<void> OpenStackProvider::add_security_rules(std::string group_id,
                                                 std::vector<SecurityRule> rules) {
  return run_change(session_, add_rules, std::move(group_id), std::move(rules));
}

Task<void> OpenStackProvider::remove_security_rules(std::string /*group_id*/,
                                                    std::vector<SecurityRule> rules) {
  return run_change(session_, remove_rules, std::move(rules));
}

Task<bool> OpenStackProvider::delete_security_group(std::string id) {
  return run_change(session_, delete_group, std::move(id));
}

Result<std::shared_ptr<Provider>> make_provider(Context context, ConfigSource source,
                                                http::TransportFactory make_transport) {
  DAVIT_TRY(auto session,
            Session::open(std::move(context), std::move(source), std::move(make_transport)));
  return std::make_shared<OpenStackProvider>(std::move(session));
}

}  // namespace davit::openstack
