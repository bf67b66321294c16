#include <ostream>

#include <davit/cloud/cloud.hpp>

namespace davit {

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

std::string_view to_string(InstanceState state) {
  switch (state) {
    case InstanceState::pending:
      return "pending";
    case InstanceState::running:
      return "running";
    case InstanceState::stopped:
      return "stopped";
    case InstanceState::failed:
      return "failed";
    case InstanceState::deleting:
      return "deleting";
    case InstanceState::other:
      return "other";
  }
  return "unknown";
}

std::string_view to_string(SpecField field) {
  switch (field) {
    case SpecField::zone:
      return "zone";
    case SpecField::interfaces:
      return "interfaces";
    case SpecField::security_groups:
      return "security_groups";
    case SpecField::key_pair:
      return "key_pair";
    case SpecField::placement_group:
      return "placement_group";
    case SpecField::user_data:
      return "user_data";
    case SpecField::boot_volume:
      return "boot_volume";
    case SpecField::extra_volumes:
      return "extra_volumes";
    case SpecField::metadata:
      return "metadata";
    case SpecField::options:
      return "options";
  }
  return "unknown";
}

std::string_view to_string(ResourceKind kind) {
  switch (kind) {
    case ResourceKind::floating_ip:
      return "floating_ip";
    case ResourceKind::instance:
      return "instance";
    case ResourceKind::port:
      return "port";
    case ResourceKind::volume:
      return "volume";
    case ResourceKind::other:
      return "resource";
  }
  return "unknown";
}

std::string_view to_string(Capability capability) {
  switch (capability) {
    case Capability::power_control:
      return "power_control";
    case Capability::batch_lookup:
      return "batch_lookup";
    case Capability::floating_ips:
      return "floating_ips";
    case Capability::owned_resources:
      return "owned_resources";
    case Capability::diagnostics:
      return "diagnostics";
    case Capability::network_lookup:
      return "network_lookup";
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
