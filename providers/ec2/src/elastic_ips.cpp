#include <algorithm>

#include "launch.hpp"

namespace davit::ec2 {
namespace {

/// Where an address is to lead.
struct AddressTarget {
  std::string instance_id;
  std::string zone;
  InterfaceRecord interface;
  bool is_only_interface = false;

  [[nodiscard]] bool holds(const ElasticIp& address) const {
    return address.interface_id == interface.id ||
           (is_only_interface && address.instance_id == instance_id);
  }
};

bool is_attached(const ElasticIp& address) {
  return !address.association_id.empty() || !address.instance_id.empty() ||
         !address.interface_id.empty();
}

std::string address_in(xml::Element element) {
  const auto public_ip = element["publicIp"].text();
  return public_ip.empty() ? element["carrierIp"].text() : public_ip;
}

Task<std::vector<ElasticIp>> describe_addresses(Client client, Call call) {
  std::vector<ElasticIp> addresses;
  DAVIT_CO_TRY(const auto items, co_await client.list(std::move(call), "addressesSet"));
  for (const auto item : items) {
    addresses.push_back({.allocation_id = item["allocationId"].text(),
                         .address = address_in(item),
                         .owner = mark_in_tags(tags_of(item)),
                         .border_group = item["networkBorderGroup"].text(),
                         .association_id = item["associationId"].text(),
                         .interface_id = item["networkInterfaceId"].text(),
                         .instance_id = item["instanceId"].text(),
                         .private_address = item["privateIpAddress"].text()});
  }
  co_return addresses;
}

/// `member` is what the filter compares, in case it is ignored.
Task<std::optional<ElasticIp>> find_address(Client client, std::string filter,
                                            std::string ElasticIp::* member, std::string value) {
  const auto call = Call("DescribeAddresses").filter(filter, value);
  DAVIT_CO_TRY(const auto addresses, co_await describe_addresses(client, call));
  const auto found = std::ranges::find(addresses, value, member);
  co_return found != addresses.end() ? std::optional(*found) : std::nullopt;
}

Task<AddressTarget> choose_target(Client client, InstanceRecord instance, std::string network) {
  auto wanted = network;
  if (!network.empty() && !is_id(network, "subnet")) {
    DAVIT_CO_TRY(wanted, co_await resolve_vpc(client, network));
  }
  for (const auto& interface : instance.interfaces) {
    if (!wanted.empty() && interface.vpc != wanted && interface.subnet != wanted) continue;
    co_return AddressTarget{.instance_id = instance.id,
                            .zone = instance.status ? instance.status->fields().zone : "",
                            .interface = interface,
                            .is_only_interface = instance.interfaces.size() == 1};
  }
  co_return fail(Code::failed_precondition, "instance {} has no interface on network '{}'",
                 instance.id, network);
}

/// Empty for the region's own zones. The name of any other is the region, "-" and more.
Task<std::string> border_group_of(Client client, std::string zone) {
  if (!zone.starts_with(client.scope().region + "-")) co_return std::string();
  const auto call = Call("DescribeAvailabilityZones").set("ZoneName.1", zone);
  DAVIT_CO_TRY(const auto reply, co_await client.fetch(call));
  co_return reply.root()["availabilityZoneInfo"]["item"]["networkBorderGroup"].text();
}

/// EC2 would silently detach an elastic IP that is there already.
Task<void> require_vacant(Client client, AddressTarget target, std::string own_allocation) {
  const auto call = Call("DescribeAddresses").filter("instance-id", target.instance_id);
  DAVIT_CO_TRY(const auto addresses, co_await describe_addresses(client, call));
  for (const auto& other : addresses) {
    if (other.allocation_id == own_allocation || !target.holds(other) ||
        other.private_address != target.interface.primary_address) {
      continue;
    }
    co_return fail(Code::failed_precondition,
                   "instance {} has the elastic IP {} already; detach it first", target.instance_id,
                   other.address);
  }
  co_return ok();
}

/// No later search would find a new address whose tags were dropped, so it is released at once.
Task<void> require_marked_address(Client client, ElasticIp address, AddressTarget target) {
  if (!client.memory().allocations.all().contains(address.allocation_id)) co_return ok();
  DAVIT_CO_TRY(const auto shown, co_await describe_address(client, address.allocation_id));
  if (!shown || shown->owner == address.owner) co_return ok();
  if (shown->owner || (is_attached(*shown) && !target.holds(*shown))) {
    client.memory().allocations.all().erase(address.allocation_id);
    co_return fail(Code::failed_precondition,
                   "elastic IP {} lacks its owner mark and has been put to other use, so it stays",
                   address.allocation_id);
  }
  const auto released = co_await release_address(client, *shown);
  co_return fail(Code::failed_precondition, "{}: elastic IP {} {}", tags_were_dropped,
                 address.allocation_id,
                 released ? "was released" : "must be released: " + released.error().message);
}

Task<ElasticIp> find_or_allocate(Client client, std::string pool, OwnerMark owner,
                                 AddressTarget target) {
  DAVIT_CO_TRY(const auto marked,
               co_await list_marked_addresses(client, {owner.cluster, owner.owner}));
  // Of several, the engine releases those that are left over.
  const auto best = std::ranges::min_element(marked, {}, [&](const ElasticIp& one) {
    return std::pair(!target.holds(one), is_attached(one));
  });
  if (best != marked.end()) co_return *best;
  DAVIT_CO_CHECK(co_await require_vacant(client, target, ""));
  DAVIT_CO_TRY(const auto border_group, co_await border_group_of(client, target.zone));
  Call call("AllocateAddress");
  call.set("Domain", "vpc")
      .set("PublicIpv4Pool", pool)
      .set("NetworkBorderGroup", border_group)
      .tag("elastic-ip", mark_as_tags(owner));
  DAVIT_CO_TRY(const auto reply, co_await client.fetch(std::move(call)));
  const ElasticIp address{.allocation_id = reply.root()["allocationId"].text(),
                          .address = address_in(reply.root()),
                          .owner = owner,
                          .border_group = border_group};
  if (address.allocation_id.empty()) {
    client.effects().note_unknown();
    co_return fail(Code::bad_reply, "AllocateAddress: the reply has no allocationId");
  }
  client.memory().allocations.add(address.allocation_id, address);
  co_return address;
}

Task<Attachment> associate(Client client, ElasticIp address, AddressTarget target) {
  const auto ip = IpAddress::parse(address.address);
  if (!ip) co_return fail(Code::bad_reply, "elastic IP {} has no address", address.allocation_id);
  if (target.holds(address)) co_return *ip;
  if (is_attached(address)) {
    co_return fail(Code::failed_precondition, "elastic IP {} is attached to {}; detach it first",
                   address.address,
                   address.instance_id.empty() ? address.interface_id : address.instance_id);
  }
  DAVIT_CO_CHECK(co_await require_vacant(client, target, address.allocation_id));
  Call call("AssociateAddress");
  // By default EC2 would move an address that someone attached since we read it.
  call.set("AllocationId", address.allocation_id).set("AllowReassociation", "false");
  if (target.is_only_interface) {
    call.set("InstanceId", target.instance_id);
  } else {
    call.set("NetworkInterfaceId", target.interface.id);
  }
  DAVIT_CO_TRY(const auto reply, co_await client.send(std::move(call)));
  if (!reply.refusal) co_return *ip;
  if (reply.refusal->error.code == Code::not_found) {
    co_return Pending{"EC2 has yet to catch up: " + reply.refusal->error.message};
  }
  co_return fail(reply.refusal->error);
}

}  // namespace

Task<std::vector<ElasticIp>> list_marked_addresses(Client client, OwnerFilter filter) {
  const auto call = describe_marked("DescribeAddresses", filter);
  DAVIT_CO_TRY(auto addresses, co_await describe_addresses(client, call));
  auto& unseen = client.memory().allocations.all();
  // Once EC2 shows it, a later absence may be someone's release.
  for (const auto& address : addresses) unseen.erase(address.allocation_id);
  for (const auto& [id, address] : unseen) addresses.push_back(address);
  std::erase_if(addresses,
                [&](const ElasticIp& one) { return !one.owner || !filter.passes(*one.owner); });
  co_return addresses;
}

Task<std::optional<ElasticIp>> describe_address(Client client, std::string allocation_id) {
  co_return co_await find_address(client, "allocation-id", &ElasticIp::allocation_id,
                                  allocation_id);
}

Task<ElasticIp> find_users_address(Client client, std::string text) {
  const auto ip = IpAddress::parse(text);
  if (!ip) co_return fail(Code::invalid_argument, "'{}' is no IP address", text);
  DAVIT_CO_TRY(const auto found,
               co_await find_address(client, "public-ip", &ElasticIp::address, ip->to_string()));
  if (found) co_return *found;
  co_return fail(Code::invalid_argument,
                 "the account has no elastic IP {}; allocate it, or name no address", text);
}

Task<bool> release_address(Client client, ElasticIp address) {
  if (!address.association_id.empty()) {
    const auto detach = Call("DisassociateAddress").set("AssociationId", address.association_id);
    DAVIT_CO_CHECK(co_await client.send_unless("InvalidAssociationID.NotFound", detach));
  }
  Call call("ReleaseAddress");
  call.set("AllocationId", address.allocation_id).set("NetworkBorderGroup", address.border_group);
  DAVIT_CO_TRY(const bool found, co_await client.send_unless("InvalidAllocationID.NotFound", call));
  auto& unseen = client.memory().allocations.all();
  if (found) unseen.erase(address.allocation_id);
  if (!unseen.contains(address.allocation_id)) co_return found;
  co_return fail(Code::failed_precondition, "EC2 does not yet know the new elastic IP {}",
                 address.address);
}

Task<Attachment> attach_address(Client client, InstanceIdentifier id, FloatingIpSpec spec,
                                OwnerMark owner) {
  DAVIT_CO_CHECK(owner.validate());
  DAVIT_CO_TRY(const auto instance, co_await require_instance(client, id));
  const auto state = instance.status->state();
  if (state == InstanceState::deleting) {
    co_return fail(Code::failed_precondition, "instance {} is being terminated", id.id);
  }
  if (state == InstanceState::pending || instance.interfaces.empty()) {
    co_return Pending{fmt::format("instance {} is still starting", id.id)};
  }
  DAVIT_CO_TRY(const auto target, co_await choose_target(client, instance, spec.network));
  ElasticIp address;
  if (spec.address.empty()) {
    DAVIT_CO_TRY(address, co_await find_or_allocate(client, spec.pool, owner, target));
    DAVIT_CO_CHECK(co_await require_marked_address(client, address, target));
  } else {
    DAVIT_CO_TRY(address, co_await find_users_address(client, spec.address));
    if (address.owner && address.owner != owner) {
      co_return fail(Code::failed_precondition,
                     "elastic IP {} bears the mark of owner {}, and will be released with it",
                     spec.address, address.owner->owner);
    }
  }
  co_return co_await associate(client, std::move(address), target);
}

}  // namespace davit::ec2
