#include "instance_output.hpp"

#include <davit/core/text.hpp>

namespace davit::command {
namespace {

std::vector<InstanceAddress> ordered_addresses(const InstanceStatus& instance,
                                               const AddressPreference& preference) {
  const auto network = InstanceNetworkStatus::of(instance, preference);
  return network ? network->addresses() : instance.fields().addresses;
}

Table instance_table(const std::vector<InstanceStatus>& instances,
                     const AddressPreference& preference) {
  Table table{{"NAME", "ID", "STATE", "TYPE", "ZONE", "ADDRESSES"}};
  for (const auto& instance : instances) {
    const auto& fields = instance.fields();
    std::vector<std::string> ips;
    for (const auto& one : ordered_addresses(instance, preference)) {
      if (IpAddress::parse(one.address)) ips.push_back(one.address);
    }
    auto state = fields.state == InstanceState::other ? fields.native_state
                                                      : std::string(to_string(fields.state));
    table.push_back({fields.name, fields.identifier.id, std::move(state), fields.machine_type,
                     fields.zone, text::join(ips, ",")});
  }
  return table;
}

/// Without Davit's own keys.
json::Object users_metadata(const InstanceStatus& instance) {
  json::Object metadata;
  for (const auto& [key, value] : instance.fields().metadata) {
    if (!key.starts_with("davit-") && !key.starts_with("x-davit-")) metadata[key] = value;
  }
  return metadata;
}

json::Object instance_json(const InstanceStatus& instance, const AddressPreference& preference) {
  const auto& fields = instance.fields();
  json::Array addresses;
  for (const auto& one : ordered_addresses(instance, preference)) {
    addresses.push_back(json::Object{
        {"type", to_string(one.type)}, {"address", one.address}, {"network", one.network}});
  }
  json::Object object{{"name", fields.name},
                      {"id", fields.identifier.id},
                      {"providerID", fields.identifier.provider_id()},
                      {"region", instance.scope().region},
                      {"project", instance.scope().project},
                      {"state", to_string(fields.state)},
                      {"nativeState", fields.native_state},
                      {"machineType", fields.machine_type},
                      {"zone", fields.zone},
                      {"addresses", std::move(addresses)},
                      {"metadata", users_metadata(instance)}};
  if (!fields.fault.empty()) object["fault"] = fields.fault;
  if (fields.created) object["created"] = format_timestamp(*fields.created);
  if (fields.owner) object["ownerMark"] = mark_to_json(*fields.owner);
  return object;
}

}  // namespace

void print_instances(std::ostream& out, const OutputFormat& format,
                     const std::vector<InstanceStatus>& instances,
                     const AddressPreference& preference) {
  json::Array values;
  for (const auto& instance : instances) values.push_back(instance_json(instance, preference));
  format.print(out, instance_table(instances, preference), values);
}

void print_instance(std::ostream& out, const OutputFormat& format, const InstanceStatus& instance,
                    const AddressPreference& preference) {
  format.print(out, instance_table({instance}, preference), instance_json(instance, preference));
}

void print_metadata(std::ostream& out, const InstanceStatus& instance) {
  Table table{{"METADATA", "VALUE"}};
  for (const auto& entry : users_metadata(instance)) {
    table.push_back({std::string(entry.key()), std::string(entry.value().as_string())});
  }
  if (table.size() > 1) print_table(out << '\n', table);
}

}  // namespace davit::command
