#include "modifiers.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include <davit/core/text.hpp>

#include "node_facts.hpp"

namespace davit::node {
namespace {

using Addresses = std::vector<kube::NodeAddress>;

void set_label_pair(kube::Node& node, std::string_view key, std::string_view legacy_key,
                    const std::string& value) {
  if (value.empty()) return;
  node.metadata.labels[std::string(key)] = value;
  node.metadata.labels[std::string(legacy_key)] = value;
}

std::string type_label_value(const InstanceStatus::Fields& instance) {
  for (const auto& candidate : {instance.machine_type, instance.machine_type_id}) {
    if (!candidate.empty() && kube::is_valid_label_value(candidate)) return candidate;
  }
  return kube::to_label_value(instance.machine_type);
}

bool is_reserved_label(std::string_view key) {
  if (!key.contains('/')) return false;
  const auto domain = "." + std::string(key.substr(0, key.find('/')));
  return domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") ||
         domain.ends_with(".davit.dev");
}

/// Empty if there is none.
std::string_view first_of_type(const Addresses& addresses, std::string_view type) {
  const auto found = std::ranges::find(addresses, type, &kube::NodeAddress::type);
  return found == addresses.end() ? std::string_view() : found->address;
}

/// Adds the kubelet's choice, and what a working Node goes by already.
Result<AddressPreference> preference_for(const kube::Node& node, AddressPreference preference) {
  DAVIT_TRY(preference.provided, provided_ips(node));
  if (is_initialized(node)) {
    for (const auto type : {AddressType::internal_ip, AddressType::external_ip}) {
      for (const auto& entry : node.status.addresses) {
        if (entry.type != to_string(type)) continue;
        preference.current.push_back({.type = type, .address = entry.address});
      }
    }
  }
  if (preference.provided.size() == 1 && preference.provided[0].is_unspecified()) {
    preference.ipv6_first = preference.provided[0].is_v6();
    preference.provided.clear();
  }
  return preference;
}

Addresses to_node_addresses(const InstanceNetworkStatus& network, const Addresses& current) {
  Addresses addresses;
  for (const auto& address : network.addresses()) {
    addresses.push_back({.type = std::string(to_string(address.type)), .address = address.address});
  }
  if (!network.primary(AddressType::hostname)) {
    for (const auto& address : current) {
      if (address.type == to_string(AddressType::hostname)) addresses.push_back(address);
    }
  }
  return addresses;
}

/// Whether `current` can stand for `wanted`: the same set, with the same first of each type.
bool is_equivalent(const Addresses& current, const Addresses& wanted) {
  return std::set(current.begin(), current.end()) == std::set(wanted.begin(), wanted.end()) &&
         std::ranges::all_of(wanted, [&](const kube::NodeAddress& entry) {
           return first_of_type(current, entry.type) == first_of_type(wanted, entry.type);
         });
}

std::unexpected<Error> no_ip_address(const InstanceStatus& instance) {
  std::string cause;
  for (const auto& [address, setting] : instance.fields().unlisted_addresses) {
    if (setting.empty()) continue;
    cause =
        fmt::format(" that may be listed: the setting {} excludes {}", setting, address.address);
    break;
  }
  return fail(Code::failed_precondition, "the instance {} ({}) has no IP address{}",
              instance.identifier().provider_id(), instance.fields().native_state, cause);
}

/// Changes nothing. It fails if the Node is not to be written, or names another instance.
Modifier guard(const Cloud& cloud, const InstanceStatus& instance, const Options& options,
               bool initialized) {
  return [&cloud, &instance, &options, initialized](kube::Node& node) -> Result<void> {
    if (!is_managed(node, options) || is_initialized(node) != initialized) {
      return fail(no_longer_ours, "the Node's labels or its uninitialized taint have changed");
    }
    const auto& id = instance.identifier();
    if (node.spec.provider_id.empty()) {
      // A providerID can never be changed, so none is written that cannot be read back.
      const auto reread = cloud.read_provider_id(id.provider_id());
      if (reread && reread->names_same_instance(id)) return ok();
      return fail(Code::failed_precondition, "the provider does not read its providerID {} as '{}'",
                  id.provider_id(), id.id);
    }
    const auto named = identifier_of(cloud, node);
    if (named && named->names_same_instance(id)) return ok();
    return fail(Code::failed_precondition, "the Node now names {}, not the instance {}",
                node.spec.provider_id, id.provider_id());
  };
}

/// What is kept current.
void set_scope_and_type(const InstanceStatus& instance, kube::Node& node) {
  node.metadata.annotations[std::string(scope_annotation)] = instance.scope().to_string();
  set_label_pair(node, instance_type_label, "beta.kubernetes.io/instance-type",
                 type_label_value(instance.fields()));
}

/// What is written once. It overwrites no providerID, and no label with one of the provider's own.
void initialize(const InstanceStatus& instance, kube::Node& node) {
  if (node.spec.provider_id.empty()) node.spec.provider_id = instance.identifier().provider_id();
  set_label_pair(node, zone_label, "failure-domain.beta.kubernetes.io/zone",
                 kube::to_label_value(instance.fields().zone));
  set_label_pair(node, region_label, "failure-domain.beta.kubernetes.io/region",
                 kube::to_label_value(instance.scope().region));
  for (const auto& [key, value] : instance.fields().labels) {
    if (!kube::is_valid_label_key(key) || is_reserved_label(key)) continue;
    node.metadata.labels.try_emplace(key, kube::to_label_value(value));
  }
  std::erase_if(node.spec.taints,
                [](const auto& taint) { return taint.key == uninitialized_taint; });
}

Modifier from(const InstanceStatus& instance, void (*change)(const InstanceStatus&, kube::Node&)) {
  return runtime::as_modifier<kube::Node>(std::bind_front(change, std::cref(instance)));
}

}  // namespace

Modifier set_addresses(const InstanceStatus& instance, const AddressPreference& preference) {
  return [&instance, preference](kube::Node& node) -> Result<void> {
    DAVIT_TRY(const auto chosen, preference_for(node, preference));
    const auto network = InstanceNetworkStatus::of(instance, chosen);
    if (!network) {
      return fail(network.error().code, "{}; the kubelet's --node-ip provides it",
                  network.error().message);
    }
    if (!network->primary(AddressType::internal_ip) &&
        !network->primary(AddressType::external_ip)) {
      return no_ip_address(instance);
    }
    auto& current = node.status.addresses;
    auto wanted = to_node_addresses(*network, current);
    const bool order_is_set = !chosen.cidr_order.empty() || !chosen.provided.empty();
    if (order_is_set || !is_equivalent(current, wanted)) current = std::move(wanted);
    return ok();
  };
}

Writes initialization(const Cloud& cloud, const InstanceStatus& instance, const Options& options) {
  // The second write needs no guard: it goes through only on the version that the first left.
  return {{.part = kube::Part::status,
           .modifiers = {guard(cloud, instance, options, false),
                         set_addresses(instance, cloud.address_preference())}},
          {.modifiers = {from(instance, set_scope_and_type), from(instance, initialize)}}};
}

Writes synchronization(const Cloud& cloud, const InstanceStatus& instance, const Options& options) {
  // The scope goes first: it is worth recording even if the addresses are refused.
  Writes writes{
      {.modifiers = {guard(cloud, instance, options, true), from(instance, set_scope_and_type)}}};
  // A stopped or shelved instance may show fewer addresses than it will come back with.
  if (instance.state() == InstanceState::running && !instance.fields().addresses.empty()) {
    writes.push_back({.part = kube::Part::status,
                      .modifiers = {set_addresses(instance, cloud.address_preference())}});
  }
  return writes;
}

Result<void> check_kept(const kube::Node& written, const Writes& writes) {
  auto wanted = written;
  for (const auto& write : writes) {
    // A guard fails once its work is done, and changes nothing.
    for (const auto& modifier : write.modifiers) std::ignore = modifier(wanted);
  }
  std::vector<std::string> lost;
  const auto compare = [&](std::string_view kind, const auto& asked, const auto& stored) {
    for (const auto& [key, value] : asked) {
      if (kube::value_of(stored, key) != value) lost.push_back(fmt::format("the {} {}", kind, key));
    }
  };
  compare("annotation", wanted.metadata.annotations, written.metadata.annotations);
  compare("label", wanted.metadata.labels, written.metadata.labels);
  if (wanted.spec != written.spec) lost.emplace_back("the change of the spec");
  if (wanted.status.addresses != written.status.addresses) lost.emplace_back("the addresses");
  if (lost.empty()) return ok();
  return fail(Code::failed_precondition,
              "The API server accepted a write, but did not keep {}: check admission policies and "
              "webhooks",
              text::join(lost, ", "));
}

}  // namespace davit::node
