#include <davit/core/text.hpp>

#include "creation.hpp"

namespace davit::openstack {
namespace {

constexpr std::size_t most_shown = 20;

using NamesById = std::map<std::string, std::string>;

bool looks_like_uuid(std::string_view text) {
  return text.size() == 36 && std::ranges::count(text, '-') == 4 &&
         text.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

std::string describe_candidates(const NamesById& candidates) {
  const auto describe = [](const auto& one) { return one.second + " (" + one.first + ")"; };
  return text::list(candidates, describe, most_shown);
}

/// An administrator's token lists these too, such as every project's security group "default".
bool is_private_to_another_project(const Client& client, json::View item) {
  return item["shared"].as_bool() == false && item["router:external"].as_bool() != true &&
         project_of(item) != client.scope().project;
}

Task<std::string> resolve(Client client, std::string noun, Call call, std::string reference) {
  // The lists of Neutron and Glance are long, and leave out some images that an id reaches.
  if (call.service != Service::compute) {
    if (const auto id = text::to_lower(reference); looks_like_uuid(id)) {
      const Call show{.service = call.service, .path = {call.path.front(), id}};
      DAVIT_CO_TRY(const auto found, co_await client.fetch_if_exists(show));
      if (found) co_return id;
    }
    // Glance takes what precedes a colon for an operator.
    const bool needs_operator = call.service == Service::image && reference.contains(':');
    call.query.emplace_back("name", needs_operator ? "eq:" + reference : reference);
  }
  NamesById listed;
  const ItemVisitor keep = [&](json::View item) {
    if (!is_private_to_another_project(client, item))
      listed[item["id"].text()] = item["name"].text();
  };
  DAVIT_CO_CHECK(co_await client.list(call, keep));
  if (listed.contains(reference)) co_return reference;
  // Nova has no filter, and the databases ignore letter case.
  auto named = listed;
  std::erase_if(named, [&](const auto& entry) { return entry.second != reference; });
  if (named.size() == 1) co_return named.begin()->first;
  if (!named.empty()) {
    co_return fail(Code::ambiguous, "{} '{}' is ambiguous; use the id of one of: {}", noun,
                   reference, describe_candidates(named));
  }
  co_return fail(Code::invalid_argument, "the project has no {} '{}'{}{}", noun, reference,
                 listed.empty() ? "" : "; it has: ", describe_candidates(listed));
}

Task<std::string> only_network(Client client, bool external) {
  NamesById usable;
  auto call = neutron({"networks"});
  if (external) call.query.emplace_back("router:external", "true");
  const ItemVisitor keep = [&](json::View network) {
    const bool takes_our_ports =
        network["shared"].as_bool() == true || project_of(network) == client.scope().project;
    if (external ? network["router:external"].as_bool() == true : takes_our_ports) {
      usable[network["id"].text()] = network["name"].text();
    }
  };
  DAVIT_CO_CHECK(co_await client.list(call, keep));
  if (usable.size() == 1) co_return usable.begin()->first;

  const std::string_view noun = external ? "external network" : "network";
  if (usable.empty()) co_return fail(Code::failed_precondition, "the project has no {}", noun);
  co_return fail(Code::ambiguous, "the project has several {}s; name one of: {}", noun,
                 describe_candidates(usable));
}

/// For key pairs, zones and volume types.
Task<void> check_listed(Client client, std::string noun, Call call, std::string name) {
  if (name.empty()) co_return ok();
  std::vector<std::string> known;
  bool found = false;
  const ItemVisitor look = [&](json::View item) {
    if (item["keypair"].exists()) item = item["keypair"];
    const bool is_zone = item["zoneName"].exists();
    auto listed = item[is_zone ? "zoneName" : "name"].text();
    // The others are sought in a database, which may ignore letter case.
    found = found || listed == name || item["id"].text() == name ||
            (!is_zone && text::equal_ignoring_case(listed, name));
    if (known.size() < most_shown) known.push_back(std::move(listed));
  };
  const auto listed = co_await client.list(call, look);
  if (found) co_return ok();
  if (!listed) {
    // A cloud may forbid or lack this list, and still take the name.
    const auto code = listed.error().code;
    co_return is_transient(code) || code == Code::cancelled ? listed : ok();
  }
  co_return fail(Code::invalid_argument, "there is no {} '{}'{}{}", noun, name,
                 known.empty() ? "" : "; there are: ", text::join(known, ", "));
}

Task<void> check_named_references(Client client, InstanceSpec spec) {
  const Call key_pairs{.path = {"os-keypairs"}};
  DAVIT_CO_CHECK(co_await check_listed(client, "key pair", key_pairs, spec.key_pair));
  // With "zone:host", an administrator chooses the host, and Nova does not check the zone.
  const Call zones{.path = {"os-availability-zone"}};
  if (!spec.zone.contains(':'))
    DAVIT_CO_CHECK(co_await check_listed(client, "zone", zones, spec.zone));
  const auto types = cinder({"types"}, {{"is_public", "None"}});
  for (const auto& volume : volumes_of(spec)) {
    DAVIT_CO_CHECK(co_await check_listed(client, "volume type", types, volume.type));
    DAVIT_CO_CHECK(co_await check_listed(client, "volume zone", cinder(zones.path), volume.zone));
  }
  co_return ok();
}

}  // namespace

Task<std::string> network_id_of(Client client, std::string reference) {
  return resolve(std::move(client), "network", neutron({"networks"}), std::move(reference));
}

Task<std::string> pool_id_of(Client client, std::string reference) {
  if (reference.empty()) return only_network(std::move(client), true);
  const auto pools = neutron({"networks"}, {{"router:external", "true"}});
  return resolve(std::move(client), "external network", pools, std::move(reference));
}

Task<InstanceSpec> with_ids(Client client, InstanceSpec spec) {
  // With an administrator's token, a name is sought among the images of all projects.
  const Call images{.service = Service::image, .path = {"images"}};
  DAVIT_CO_TRY(spec.image, co_await resolve(client, "image", images, spec.image));
  const Call flavors{.path = {"flavors"}};
  DAVIT_CO_TRY(spec.machine_type, co_await resolve(client, "flavor", flavors, spec.machine_type));
  if (auto& group = spec.placement_group; !group.empty()) {
    DAVIT_CO_TRY(group,
                 co_await resolve(client, "server group", {.path = {"os-server-groups"}}, group));
  }

  for (auto& interface : spec.interfaces) {
    DAVIT_CO_TRY(interface.network, co_await network_id_of(client, interface.network));
    if (interface.subnet.empty()) continue;
    const auto subnets = neutron({"subnets"}, {{"network_id", interface.network}});
    const auto id = co_await resolve(client, "subnet", subnets, interface.subnet);
    if (!id) co_return fail(id.error().within("network " + interface.network));
    interface.subnet = *id;
  }
  if (spec.interfaces.empty()) {
    // Nova's own "auto" could make a network and a router that bear no mark.
    DAVIT_CO_TRY(auto network, co_await only_network(client, false));
    spec.interfaces.push_back({.network = std::move(network)});
  }

  const auto groups = neutron({"security-groups"});
  for (auto& group : spec.security_groups) {
    DAVIT_CO_TRY(group, co_await resolve(client, "security group", groups, group));
  }
  // Neutron refuses a group that is given twice.
  std::ranges::sort(spec.security_groups);
  const auto repeated = std::ranges::unique(spec.security_groups);
  spec.security_groups.erase(repeated.begin(), repeated.end());
  DAVIT_CO_CHECK(co_await check_named_references(client, spec));
  co_return spec;
}

}  // namespace davit::openstack
