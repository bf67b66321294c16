#include "publish.hpp"

#include <algorithm>

namespace davit::machine {
namespace {

AddressPreference preference_for(const Order& order, AddressPreference configured) {
  const auto& ports = order.wanted.spec.interfaces;
  if (!order.primary_network.empty()) {
    configured.primary_network = order.primary_network;
    configured.cidr_order.clear();
  } else if (configured.primary_network.empty() && !ports.empty()) {
    configured.primary_network = ports.front().network;
  }
  configured.provided.clear();
  return configured;
}

}  // namespace

void publish(const Order& order, const AddressPreference& configured,
             const InstanceStatus& instance, InstanceRecord& record) {
  record.state = instance.fields().native_state;
  auto& addresses = record.addresses;
  addresses.clear();
  // This fails only over provided addresses, and there are none.
  const auto network = InstanceNetworkStatus::of(instance, preference_for(order, configured));
  for (const auto& address : network.value().addresses()) {
    addresses.push_back({.type = std::string(to_string(address.type)), .address = address.address});
  }
  // A cloud may show a floating IP some seconds after it is attached.
  if (!record.floating_ip.empty() &&
      std::ranges::count(addresses, record.floating_ip, &kube::NodeAddress::address) == 0) {
    addresses.push_back({.type = "ExternalIP", .address = record.floating_ip});
  }
  if (!addresses.empty() && !instance.name().empty() &&
      std::ranges::count(addresses, "InternalDNS", &kube::NodeAddress::type) == 0) {
    addresses.push_back({.type = "InternalDNS", .address = instance.name()});
  }
}

}  // namespace davit::machine
