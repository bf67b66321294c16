#include "records.hpp"

#include "marks.hpp"

namespace davit::openstack {

std::string project_of(json::View resource) {
  for (const auto* key : {"tenant_id", "project_id", "os-vol-tenant-attr:tenant_id"}) {
    if (auto project = resource[key].text(); !project.empty()) return project;
  }
  return "";
}

std::string source_of(json::View volume) {
  for (const auto source :
       {volume["source_volid"], volume["snapshot_id"], volume["metadata"]["src_backup_id"]}) {
    if (auto id = source.text(); !id.empty()) return id;
  }
  // A restore copies the metadata first, and names the backup only once it has succeeded.
  return volume["status"].text().contains("restoring") ? "a backup" : "";
}

ServerRecord ServerRecord::read(json::View server) {
  ServerRecord record{.id = server["id"].text(),
                      .name = server["name"].text(),
                      .project = project_of(server),
                      .status = server["status"].text(),
                      .task_state = server["OS-EXT-STS:task_state"].text(),
                      .fault = server["fault"]["message"].text(),
                      .flavor_id = server["flavor"]["id"].text(),
                      .flavor_name = server["flavor"]["original_name"].text(),
                      .zone = server["OS-EXT-AZ:availability_zone"].text(),
                      .owner = mark_in_metadata(server["metadata"]),
                      .created = parse_timestamp(server["created"].text()),
                      .may_be_copy = has_another_name(server)};
  record.partial = record.status == "UNKNOWN" && !server["name"].exists();
  if (record.partial && record.zone == "UNKNOWN") record.zone.clear();
  for (const auto& [key, value] : server["metadata"].members()) {
    if (key != name_metadata_key) record.metadata.emplace(key, value.text());
  }
  for (const auto* key : {"accessIPv4", "accessIPv6"}) {
    if (auto address = server[key].text(); !address.empty()) {
      record.access_addresses.push_back(std::move(address));
    }
  }
  for (const auto& [network, entries] : server["addresses"].members()) {
    for (const auto entry : entries.items()) {
      record.addresses.push_back({.network = std::string(network),
                                  .address = entry["addr"].text(),
                                  .mac = entry["OS-EXT-IPS-MAC:mac_addr"].text(),
                                  .floating = entry["OS-EXT-IPS:type"].text() == "floating"});
    }
  }
  return record;
}

const std::string& ServerRecord::native_state() const {
  const bool power_changes = (status == "SHUTOFF" && task_state == "powering-on") ||
                             (status == "ACTIVE" && task_state == "powering-off");
  return power_changes ? task_state : status;
}

InstanceState ServerRecord::state() const {
  if (status == "DELETED" || status == "SOFT_DELETED" || task_state == "deleting") {
    return InstanceState::deleting;
  }
  if (native_state() != status) return InstanceState::other;
  if (status == "ACTIVE") return InstanceState::running;
  if (status == "BUILD") return InstanceState::pending;
  if (status == "SHUTOFF") return InstanceState::stopped;
  if (status == "ERROR") return InstanceState::failed;
  return InstanceState::other;
}

PortRecord PortRecord::read(json::View port) {
  PortRecord record{.id = port["id"].text(),
                    .name = port["name"].text(),
                    .device_id = port["device_id"].text(),
                    .network_id = port["network_id"].text(),
                    .mac = port["mac_address"].text(),
                    .active = port["status"].text() == "ACTIVE"};
  for (const auto fixed : port["fixed_ips"].items()) {
    record.fixed_ips.push_back(
        {.address = fixed["ip_address"].text(), .subnet_id = fixed["subnet_id"].text()});
  }
  for (const auto subport : port["trunk_details"]["sub_ports"].items()) {
    record.subport_ids.push_back(subport["port_id"].text());
  }
  if (mark_in_description(port["description"].text())) {
    record.position = position_in_port_name(record.name);
  }
  return record;
}

http::Query PortRecord::fields() {
  http::Query query;
  for (const auto* field : {"id", "name", "description", "device_id", "network_id", "mac_address",
                            "status", "fixed_ips", "trunk_details"}) {
    query.emplace_back("fields", field);
  }
  return query;
}

FloatingIpRecord FloatingIpRecord::read(json::View item) {
  return {.id = item["id"].text(),
          .address = item["floating_ip_address"].text(),
          .pool = item["floating_network_id"].text(),
          .port = item["port_id"].text(),
          .description = item["description"].text(),
          .created = parse_timestamp(item["created_at"].text()),
          .revision = item["revision_number"].as_int()};
}

std::optional<OwnerMark> FloatingIpRecord::any_mark() const {
  const auto mark = mark_in_description(description);
  return mark ? mark : mark_in_suffix(description);
}

}  // namespace davit::openstack
