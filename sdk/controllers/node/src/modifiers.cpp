#include "modifiers.hpp"

#include <algorithm>
#include <set>

#include <davit/core/detail/text.hpp>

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

Result<std::vector<IpAddress>> provided_ips(const kube::Node& node) {
  const auto text = kube::value_of(node.metadata.annotations, provided_ip_annotation);
  const auto pieces = detail::split(text, ',');
  std::vector<IpAddress> ips;
  for (const auto piece : pieces) {
    if (const auto ip = IpAddress::parse(detail::trim(piece))) ips.push_back(*ip);
  }
  const bool one = pieces.size() == 1 && ips.size() == 1;
  const bool pair = pieces.size() == 2 && ips.size() == 2 && ips[0].is_v6() != ips[1].is_v6() &&
                    !ips[0].is_unspecified() && !ips[1].is_unspecified();
  if (pieces.empty() || one || pair) return ips;
  return fail(Code::invalid_argument,
              "annotation {} is '{}': expected one IP address, or an IPv4 and an IPv6 address "
              "with a comma between them",
              provided_ip_annotation, text);
}

Result<AddressPreference> with_kubelets_choice(AddressPreference preference,
                                               const kube::Node& node) {
  DAVIT_TRY(preference.provided, provided_ips(node));
  // The kubelet's "--node-ip=::" or "0.0.0.0" chooses only a family.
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

/// Whether `current` can stand for `wanted`: the same set, with the kubelet's choice in front.
bool is_same_set(const Addresses& current, const Addresses& wanted, std::size_t provided) {
  const auto ips_of = [](Addresses addresses) {
    std::erase_if(addresses, [](const auto& entry) { return !entry.type.ends_with("IP"); });
    return addresses;
  };
  if (std::set(current.begin(), current.end()) != std::set(wanted.begin(), wanted.end())) {
    return false;
  }
  const auto current_ips = ips_of(current);
  const auto wanted_ips = ips_of(wanted);
  const auto leading = static_cast<std::ptrdiff_t>(std::min(provided, wanted_ips.size()));
  return std::equal(wanted_ips.begin(), wanted_ips.begin() + leading, current_ips.begin());
}

/// Gaining or losing some other address must not change which one a working Node goes by.
void keep_primary_ip(Addresses& wanted, const Addresses& current) {
  const auto internal = to_string(AddressType::internal_ip);
  const auto primary = std::ranges::find(current, internal, &kube::NodeAddress::type);
  if (primary == current.end()) return;
  const auto place = std::ranges::find(wanted, *primary);
  if (place != wanted.end()) std::rotate(wanted.begin(), place, place + 1);
}

Modifier require_initialized(bool wanted) {
  return [wanted](kube::Node& node) -> Result<void> {
    if (is_initialized(node) == wanted) return ok();
    return fail(no_longer_ours, "another writer has changed the uninitialized taint");
  };
}

}  // namespace

Modifier require_managed(const Options& options) {
  return [&options](kube::Node& node) -> Result<void> {
    if (is_managed(node, options)) return ok();
    return fail(no_longer_ours, "the Node is now to be left alone");
  };
}

Modifier require_instance(const InstanceStatus& instance) {
  return [instance](kube::Node& node) -> Result<void> {
    if (node.spec.provider_id.empty()) return ok();
    const auto named = identifier_of(node);
    if (named && named->names_same_instance(instance.identifier())) return ok();
    return fail(Code::failed_precondition, "the Node now names {}, not the instance {}",
                node.spec.provider_id, instance.identifier().provider_id());
  };
}

Modifier set_provider_id(const InstanceStatus& instance) {
  return [instance](kube::Node& node) {
    if (node.spec.provider_id.empty()) node.spec.provider_id = instance.identifier().provider_id();
    return ok();
  };
}

Modifier set_scope(const InstanceStatus& instance) {
  return [instance](kube::Node& node) {
    node.metadata.annotations[std::string(scope_annotation)] = instance.scope().to_string();
    return ok();
  };
}

Modifier set_type_labels(const InstanceStatus& instance) {
  return [instance](kube::Node& node) {
    set_label_pair(node, instance_type_label, "beta.kubernetes.io/instance-type",
                   type_label_value(instance.fields()));
    return ok();
  };
}

Modifier set_topology_labels(const InstanceStatus& instance) {
  return [instance](kube::Node& node) {
    set_label_pair(node, zone_label, "failure-domain.beta.kubernetes.io/zone",
                   kube::to_label_value(instance.fields().zone));
    set_label_pair(node, region_label, "failure-domain.beta.kubernetes.io/region",
                   kube::to_label_value(instance.scope().region));
    return ok();
  };
}

Modifier add_extra_labels(const InstanceStatus& instance) {
  return [instance](kube::Node& node) {
    for (const auto& [key, value] : instance.fields().labels) {
      if (!kube::is_valid_label_key(key) || is_reserved_label(key)) continue;
      node.metadata.labels.try_emplace(key, kube::to_label_value(value));
    }
    return ok();
  };
}

Modifier set_addresses(const InstanceStatus& instance, const AddressPreference& preference) {
  return [instance, preference](kube::Node& node) -> Result<void> {
    DAVIT_TRY(const auto chosen, with_kubelets_choice(preference, node));
    DAVIT_TRY(const auto network, InstanceNetworkStatus::of(instance, chosen));
    if (!network.primary(AddressType::internal_ip) && !network.primary(AddressType::external_ip)) {
      return fail(Code::failed_precondition, "the instance {} ({}) has no IP address",
                  instance.identifier().provider_id(), instance.fields().native_state);
    }
    auto& current = node.status.addresses;
    auto wanted = to_node_addresses(network, current);
    if (is_same_set(current, wanted, chosen.provided.size())) return ok();
    if (is_initialized(node) && chosen == AddressPreference()) keep_primary_ip(wanted, current);
    current = std::move(wanted);
    return ok();
  };
}

Modifier remove_taint(std::string_view key) {
  return [key = std::string(key)](kube::Node& node) {
    std::erase_if(node.spec.taints, [&](const kube::Taint& taint) { return taint.key == key; });
    return ok();
  };
}

Writes initialization(const InstanceStatus& instance, const AddressPreference& preference,
                      const Options& options) {
  // The second write needs no guards: it goes through only on the version that the first left.
  return {{.part = kube::Part::status,
           .modifiers = {require_managed(options), require_initialized(false),
                         require_instance(instance), set_addresses(instance, preference)}},
          {.part = kube::Part::main,
           .modifiers = {set_provider_id(instance), set_scope(instance), set_type_labels(instance),
                         set_topology_labels(instance), add_extra_labels(instance),
                         remove_taint(uninitialized_taint)}}};
}

Writes synchronization(const InstanceStatus& instance, const AddressPreference& preference,
                       const Options& options) {
  // The scope goes first: it is worth recording even if the addresses are refused.
  Writes writes{
      {.part = kube::Part::main,
       .modifiers = {require_managed(options), require_initialized(true),
                     require_instance(instance), set_scope(instance), set_type_labels(instance)}}};
  // A stopped or shelved instance may show fewer addresses than it will come back with.
  if (instance.state() == InstanceState::running && !instance.fields().addresses.empty()) {
    writes.push_back(
        {.part = kube::Part::status, .modifiers = {set_addresses(instance, preference)}});
  }
  return writes;
}

Result<kube::Node> preview(kube::Node node, const Writes& writes) {
  for (const auto& write : writes) {
    for (const auto& modifier : write.modifiers) DAVIT_CHECK(modifier(node));
  }
  return node;
}

}  // namespace davit::node
