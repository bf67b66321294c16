#include <ostream>

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>

#include <davit/cloud/cloud.hpp>

namespace davit {

BOOST_DESCRIBE_ENUM(InstanceState, pending, running, stopped, failed, deleting, other)
BOOST_DESCRIBE_ENUM(SpecField, zone, interfaces, security_groups, key_pair, placement_group,
                    user_data, boot_volume, extra_volumes, metadata, options)
BOOST_DESCRIBE_ENUM(ResourceKind, floating_ip, instance, port, volume)
BOOST_DESCRIBE_ENUM(Capability, power_control, batch_lookup, floating_ips, owned_resources,
                    diagnostics, network_lookup, paged_lookup, confirmed_removal, spec_check,
                    reboot_control, console_output, security_groups, routes, load_balancers)

using boost::describe::enum_to_string;

std::string_view to_string(InstanceState state) { return enum_to_string(state, "unknown"); }
std::string_view to_string(SpecField field) { return enum_to_string(field, "unknown"); }
std::string_view to_string(ResourceKind kind) { return enum_to_string(kind, "resource"); }
std::string_view to_string(Capability capability) { return enum_to_string(capability, "unknown"); }

std::string_view to_string(AddressType type) {
  switch (type) {
    case AddressType::internal_ip:
      return "InternalIP";
    case AddressType::external_ip:
      return "ExternalIP";
    case AddressType::internal_dns:
      return "InternalDNS";
    case AddressType::hostname:
      return "Hostname";
    case AddressType::external_dns:
      return "ExternalDNS";
  }
  return "unknown";
}

std::ostream& operator<<(std::ostream& out, InstanceState state) { return out << to_string(state); }

std::ostream& operator<<(std::ostream& out, const IpAddress& address) {
  return out << address.to_string();
}

std::ostream& operator<<(std::ostream& out, const InstanceAddress& address) {
  out << to_string(address.type) << ' ' << address.address;
  if (!address.network.empty()) out << " on " << address.network;
  return out;
}

std::ostream& operator<<(std::ostream& out, const Scope& scope) { return out << scope.to_string(); }

std::ostream& operator<<(std::ostream& out, const InstanceIdentifier& identifier) {
  out << identifier.provider_id();
  if (identifier.scope) out << " in " << *identifier.scope;
  return out;
}

std::ostream& operator<<(std::ostream& out, const OwnerMark& mark) {
  return out << mark.cluster << '/' << mark.owner;
}

std::ostream& operator<<(std::ostream& out, const InstanceSpec& spec) {
  out << "spec '" << spec.name << "' (image " << spec.image << ", type " << spec.machine_type;
  // Only the names: metadata and options may be as private as user data.
  for (const auto field : fields_set_in(spec)) out << ", " << to_string(field);
  return out << ')';
}

std::ostream& operator<<(std::ostream& out, const InstanceStatus& status) {
  const auto& fields = status.fields();
  out << "instance '" << fields.name << "' (" << fields.identifier << ", " << fields.state;
  if (!fields.fault.empty()) out << ": " << fields.fault;
  for (const auto& address : fields.addresses) out << ", " << address;
  if (fields.owner) out << ", owned by " << *fields.owner;
  return out << ')';
}

std::ostream& operator<<(std::ostream& out, const Absent& absent) {
  out << "absent from " << absent.scope;
  return absent.reason.empty() ? out : out << ": " << absent.reason;
}

std::ostream& operator<<(std::ostream& out, const NotMine& not_mine) {
  return out << "not mine: " << not_mine.reason;
}

std::ostream& operator<<(std::ostream& out, const Pending& pending) {
  return out << "pending: " << pending.reason;
}

std::ostream& operator<<(std::ostream& out, const Removed& /*removed*/) { return out << "removed"; }

std::ostream& operator<<(std::ostream& out, const OwnedResource& resource) {
  out << to_string(resource.kind) << " '" << resource.name << "' (" << resource.id << ", owned by "
      << resource.owner;
  if (!resource.attached_to.empty()) out << ", attached to " << resource.attached_to;
  return out << ')';
}

}  // namespace davit
