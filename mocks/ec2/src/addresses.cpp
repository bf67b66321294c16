#include "account.hpp"

namespace davit::testing::fake_ec2 {
namespace {

constexpr const char* no_such_allocation = "InvalidAllocationID.NotFound";

Attribute address_attribute(const Address& address, std::string_view name) {
  if (name == "allocation-id") return address.id;
  if (name == "public-ip") return address.public_ip;
  if (name == "instance-id") return address.instance;
  return std::nullopt;
}

Address& named_address(Account& account, const Parameters& request) {
  return account.find(account.inventory.addresses, request.require("AllocationId"),
                      no_such_allocation);
}

std::pair<const Instance*, Interface> target_of(Account& account, const Parameters& request) {
  if (const auto id = request.get("InstanceId"); !id.empty()) {
    const auto& instance = account.find(account.inventory.instances, id, no_such_instance);
    if (instance.interfaces.size() == 1) return {&instance, instance.interfaces.front()};
    throw Refusal(instance.interfaces.empty() ? "IncorrectInstanceState" : "InvalidInstanceID",
                  "The instance does not have exactly one interface");
  }
  const auto wanted = request.require("NetworkInterfaceId");
  for (const auto& [id, instance] : account.inventory.instances) {
    const auto found = std::ranges::find(instance.interfaces, wanted, &Interface::id);
    if (found != instance.interfaces.end() && account.shows(instance)) return {&instance, *found};
  }
  throw Refusal("InvalidNetworkInterfaceID.NotFound", "The interface does not exist");
}

}  // namespace

void detach(Address& address) {
  address.association.clear();
  address.instance.clear();
  address.interface = {};
}

std::string allocate_address(Account& account, const Parameters& request) {
  if (!request.get("PublicIpv4Pool").empty()) {
    throw Refusal("InvalidPublicIpv4PoolID.NotFound", "The pool does not exist");
  }
  Address address{account.new_resource("eipalloc", request.tags_for("elastic-ip"))};
  address.public_ip = fmt::format("198.18.{}.{}", account.serial / 256 % 256, account.serial % 256);
  account.inventory.addresses.emplace(address.id, address);
  return element("allocationId", address.id) + element("publicIp", address.public_ip);
}

std::string describe_addresses(Account& account, const Parameters& request) {
  std::string items;
  for (const auto* one : select(account, request, account.inventory.addresses, "AllocationId",
                                no_such_allocation, address_attribute)) {
    items += "<item>" + element("allocationId", one->id) + element("publicIp", one->public_ip) +
             element("networkBorderGroup", region) + element("associationId", one->association) +
             element("instanceId", one->instance) +
             element("networkInterfaceId", one->interface.id) +
             element("privateIpAddress", one->interface.address) + tag_set(one->tags) + "</item>";
  }
  return fmt::format("<addressesSet>{}</addressesSet>", items);
}

std::string associate_address(Account& account, const Parameters& request) {
  auto& address = named_address(account, request);
  const auto [instance, interface] = target_of(account, request);
  if (address.interface.id == interface.id) return element("associationId", address.association);
  if (instance->state == "pending" || instance->state == "shutting-down") {
    throw Refusal("IncorrectInstanceState", "The instance is not in a valid state");
  }
  if (!address.association.empty() && request.get("AllowReassociation") == "false") {
    throw Refusal("Resource.AlreadyAssociated", "The address is already associated");
  }
  for (auto& [id, other] : account.inventory.addresses) {
    if (other.interface.id == interface.id) detach(other);
  }
  address.association = account.new_id("eipassoc");
  address.instance = instance->id;
  address.interface = interface;
  return element("associationId", address.association);
}

std::string disassociate_address(Account& account, const Parameters& request) {
  const auto association = request.require("AssociationId");
  for (auto& [id, address] : account.inventory.addresses) {
    if (address.association != association || !account.shows(address)) continue;
    detach(address);
    return element("return", "true");
  }
  throw Refusal("InvalidAssociationID.NotFound", "The association does not exist");
}

std::string release_address(Account& account, const Parameters& request) {
  if (!named_address(account, request).association.empty()) {
    throw Refusal("InvalidIPAddress.InUse", "The address is in use");
  }
  account.inventory.addresses.erase(request.get("AllocationId"));
  return element("return", "true");
}

}  // namespace davit::testing::fake_ec2
