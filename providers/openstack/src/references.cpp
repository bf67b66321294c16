#include "references.hpp"

#include <algorithm>
#include <map>

#include <davit/core/text.hpp>

#include "records.hpp"

namespace davit::openstack {
namespace {

/// Where one kind of thing is listed.
struct Listing {
  std::string noun;
  std::string key;
  Call call;
};

constexpr std::size_t most_shown = 20;

using NamesById = std::map<std::string, std::string>;

Listing neutron_listing(std::string noun, std::string path, std::string key) {
  return {.noun = std::move(noun),
          .key = std::move(key),
          .call = {.service = Service::network, .path = {std::move(path)}}};
}

bool looks_like_uuid(std::string_view text) {
  return text.size() == 36 && std::ranges::count(text, '-') == 4 &&
         text.find_first_not_of("0123456789abcdefABCDEF-") == std::string_view::npos;
}

std::string describe_candidates(const NamesById& candidates) {
  std::vector<std::string> shown;
  for (const auto& [id, name] : candidates) {
    if (shown.size() == most_shown) {
      shown.push_back(fmt::format("and {} more", candidates.size() - most_shown));
      break;
    }
    shown.push_back(fmt::format("{} ({})", name, id));
  }
  return text::join(shown, ", ");
}

/// `listed` may hold other names: Nova has no filter, and the databases ignore letter case.
Result<std::string> choose_reference(const Listing& listing, const std::string& reference,
                                     const NamesById& listed) {
  if (listed.contains(reference)) return reference;
  auto named = listed;
  std::erase_if(named, [&](const auto& entry) { return entry.second != reference; });
  if (named.size() == 1) return named.begin()->first;
  if (!named.empty()) {
    return fail(Code::ambiguous, "{} '{}' is ambiguous; use the id of one of: {}", listing.noun,
                reference, describe_candidates(named));
  }
  return fail(Code::invalid_argument, "the project has no {} '{}'{}{}", listing.noun, reference,
              listed.empty() ? "" : "; it has: ", describe_candidates(listed));
}

/// An administrator's token lists these too, such as every project's security group "default".
bool is_private_to_another_project(const Client& client, json::View item) {
  return item["shared"].as_bool() == false && item["router:external"].as_bool() != true &&
         project_of(item) != client.scope().project;
}

Task<std::string> resolve_in_list(Client client, Listing listing, std::string reference) {
  NamesById listed;
  const ItemVisitor keep = [&](json::View item) {
    if (is_private_to_another_project(client, item)) return;
    listed[item["id"].text()] = item["name"].text();
  };
  DAVIT_CO_CHECK(co_await client.list(listing.call, listing.key, keep));
  co_return choose_reference(listing, reference, listed);
}

/// For Neutron and Glance, whose lists are long, and leave out some images that an id reaches.
Task<std::string> resolve_by_filter(Client client, Listing listing, std::string reference) {
  if (looks_like_uuid(reference)) {
    const auto id = text::to_lower(reference);
    const Call show{.service = listing.call.service, .path = {listing.call.path.front(), id}};
    DAVIT_CO_TRY(const auto found, co_await client.fetch_if_exists(show));
    if (found) co_return id;
  }
  // Glance takes what precedes a colon for an operator.
  const bool needs_operator = listing.call.service == Service::image && reference.contains(':');
  listing.call.query.emplace_back("name", needs_operator ? "eq:" + reference : reference);
  co_return co_await resolve_in_list(client, std::move(listing), std::move(reference));
}

Task<std::string> only_network(Client client, bool external) {
  NamesById usable;
  Call call{.service = Service::network, .path = {"networks"}};
  if (external) call.query.emplace_back("router:external", "true");
  const ItemVisitor keep = [&](json::View network) {
    const bool takes_our_ports =
        network["shared"].as_bool() == true || project_of(network) == client.scope().project;
    if (external ? network["router:external"].as_bool() == true : takes_our_ports) {
      usable[network["id"].text()] = network["name"].text();
    }
  };
  DAVIT_CO_CHECK(co_await client.list(call, "networks", keep));
  if (usable.size() == 1) co_return usable.begin()->first;

  const std::string_view noun = external ? "external network" : "network";
  if (usable.empty()) co_return fail(Code::failed_precondition, "the project has no {}", noun);
  co_return fail(Code::ambiguous, "the project has several {}s; name one of: {}", noun,
                 describe_candidates(usable));
}

Task<NetworkInterfaceSpec> interface_with_ids(Client client, NetworkInterfaceSpec interface) {
  DAVIT_CO_TRY(interface.network, co_await network_id_of(client, interface.network));
  if (!interface.subnet.empty()) {
    auto subnets = neutron_listing("subnet", "subnets", "subnets");
    subnets.call.query.emplace_back("network_id", interface.network);
    const auto id = co_await resolve_by_filter(client, subnets, interface.subnet);
    if (!id) co_return fail(id.error().within("network " + interface.network));
    interface.subnet = *id;
  }
  co_return interface;
}

Listing zone_listing(std::string noun, Service service) {
  return {std::move(noun),
          "availabilityZoneInfo",
          {.service = service, .path = {"os-availability-zone"}}};
}

/// For key pairs, zones and volume types.
Task<void> check_listed(Client client, Listing listing, std::string name) {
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
  const auto listed = co_await client.list(listing.call, listing.key, look);
  if (found) co_return ok();
  if (!listed) {
    // A cloud may forbid or lack this list, and still take the name.
    const auto code = listed.error().code;
    co_return is_transient(code) || code == Code::cancelled ? listed : ok();
  }
  co_return fail(Code::invalid_argument, "there is no {} '{}'{}{}", listing.noun, name,
                 known.empty() ? "" : "; there are: ", text::join(known, ", "));
}

Task<void> check_named_references(Client client, InstanceSpec spec) {
  const Listing key_pairs{"key pair", "keypairs", {.path = {"os-keypairs"}}};
  DAVIT_CO_CHECK(co_await check_listed(client, key_pairs, spec.key_pair));
  // With "zone:host", an administrator chooses the host, and Nova does not check the zone.
  if (!spec.zone.contains(':')) {
    DAVIT_CO_CHECK(
        co_await check_listed(client, zone_listing("zone", Service::compute), spec.zone));
  }
  const Listing types{
      "volume type",
      "volume_types",
      {.service = Service::volume, .path = {"types"}, .query = {{"is_public", "None"}}}};
  const auto volume_zones = zone_listing("volume zone", Service::volume);
  if (spec.boot_volume) spec.extra_volumes.push_back(*spec.boot_volume);
  for (const auto& volume : spec.extra_volumes) {
    DAVIT_CO_CHECK(co_await check_listed(client, types, volume.type));
    DAVIT_CO_CHECK(co_await check_listed(client, volume_zones, volume.zone));
  }
  co_return ok();
}

}  // namespace

Task<std::string> network_id_of(Client client, std::string reference) {
  return resolve_by_filter(std::move(client), neutron_listing("network", "networks", "networks"),
                           std::move(reference));
}

Task<std::string> pool_id_of(Client client, std::string reference) {
  if (reference.empty()) return only_network(std::move(client), true);
  auto pools = neutron_listing("external network", "networks", "networks");
  pools.call.query.emplace_back("router:external", "true");
  return resolve_by_filter(std::move(client), std::move(pools), std::move(reference));
}

Task<InstanceSpec> with_ids(Client client, InstanceSpec spec) {
  const Listing images{"image", "images", {.service = Service::image, .path = {"images"}}};
  DAVIT_CO_TRY(spec.image, co_await resolve_by_filter(client, images, spec.image));
  const Listing flavors{"flavor", "flavors", {.path = {"flavors"}}};
  DAVIT_CO_TRY(spec.machine_type, co_await resolve_in_list(client, flavors, spec.machine_type));
  if (!spec.placement_group.empty()) {
    const Listing groups{"server group", "server_groups", {.path = {"os-server-groups"}}};
    DAVIT_CO_TRY(spec.placement_group,
                 co_await resolve_in_list(client, groups, spec.placement_group));
  }

  for (auto& interface : spec.interfaces) {
    DAVIT_CO_TRY(interface, co_await interface_with_ids(client, interface));
  }
  if (spec.interfaces.empty()) {
    // Nova's own "auto" could make a network and a router that bear no mark.
    DAVIT_CO_TRY(auto network, co_await only_network(client, false));
    spec.interfaces.push_back({.network = std::move(network)});
  }

  const auto groups = neutron_listing("security group", "security-groups", "security_groups");
  for (auto& group : spec.security_groups) {
    DAVIT_CO_TRY(group, co_await resolve_by_filter(client, groups, group));
  }
  // Neutron refuses a group that is given twice.
  std::ranges::sort(spec.security_groups);
  const auto repeated = std::ranges::unique(spec.security_groups);
  spec.security_groups.erase(repeated.begin(), repeated.end());
  DAVIT_CO_CHECK(co_await check_named_references(client, spec));
  co_return spec;
}

}  // namespace davit::openstack
