#include "servers.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

#include "cinder.hpp"
#include "neutron.hpp"

namespace davit::testing::fake_openstack {
namespace {

constexpr std::string_view volumes_key = "os-extended-volumes:volumes_attached";

/// An empty `server` unbinds it.
void bind_port(Store& store, Item& port, std::string_view server) {
  auto& body = store.revise(port);
  body["device_id"] = server;
  body["device_owner"] = server.empty() ? "" : "compute:az1";
  body["status"] = server.empty() ? "DOWN" : "ACTIVE";
}

void show_port(Store& store, const Item& port, json::Object& server) {
  const auto* network = store.find("networks", port.text("network_id"));
  auto& on_network =
      server["addresses"].as_object()[network != nullptr ? network->text("name") : "unknown"];
  if (!on_network.is_array()) on_network.emplace_array();
  const auto show = [&](std::string_view address, std::string_view type) {
    on_network.as_array().emplace_back(
        json::Object{{"version", address.contains(':') ? 6 : 4},
                     {"addr", address},
                     {"OS-EXT-IPS:type", type},
                     {"OS-EXT-IPS-MAC:mac_addr", port.text("mac_address")}});
  };
  for (const auto& fixed : array_at(port.body(), "fixed_ips")) {
    show(text_at(fixed, "ip_address"), "fixed");
  }
  for (const auto& [id, address] : store.all("floatingips")) {
    if (address.text("port_id") == port.id) show(address.text("floating_ip_address"), "floating");
  }
  for (const auto& id : array_at(port.body(), "security_groups")) {
    const auto* group = store.find("security-groups", text_of(id));
    if (group == nullptr) continue;
    auto& shown = server["security_groups"].as_array().emplace_back(json::Object());
    shown.as_object()["name"] = group->text("name");
  }
}

void set_volume_states(Store& store, const Item& server, std::string_view status) {
  for (const auto& mapping : array_at(server.body(), volumes_key)) {
    auto* volume = store.find("volumes", text_at(mapping, "id"));
    if (volume == nullptr) continue;
    volume->edit()["status"] = status;
    if (status != "in-use") continue;
    volume->edit()["attachments"] =
        array_of({{"id", volume->id}, {"volume_id", volume->id}, {"server_id", server.id}});
  }
}

/// Null once something else has ended its boot.
Item* booting_server(Store& store, const std::string& id) {
  auto* server = store.find("servers", id);
  return server != nullptr && !server->deleting && server->text("status") == "BUILD" ? server
                                                                                     : nullptr;
}

/// Nova looked at the ports when it accepted the server, but another may have taken one since.
std::string fault_of_ports(Store& store, const json::Array& ports) {
  for (const auto& wanted : ports) {
    if (wanted.is_object()) continue;
    const auto* port = store.find("ports", text_of(wanted));
    if (port == nullptr) return fmt::format("Port id {} could not be found.", text_of(wanted));
    if (!port->text("device_id").empty()) return fmt::format("Port {} is still in use.", port->id);
  }
  return "";
}

void connect_server(Store& store, Item& server, const json::Array& ports, std::string fault) {
  if (fault.empty()) fault = fault_of_ports(store, ports);
  if (!fault.empty()) {
    server.edit()["fault"] =
        json::Object{{"code", 500}, {"created", store.timestamp()}, {"message", fault}};
    return set_server_status(store, server, "ERROR");
  }
  for (const auto& wanted : ports) {
    auto& port = wanted.is_object() ? make_port(store, server.project, wanted.get_object())
                                    : *store.find("ports", text_of(wanted));
    port.made_by_nova = wanted.is_object();
    bind_port(store, port, server.id);
  }
  show_ports_in_server(store, server.id);
}

void release_volumes(Store& store, const Item& server) {
  const auto& mappings = array_at(server.body(), volumes_key);
  for (auto& entry : store.all("volumes")) {
    auto& volume = entry.second;
    const auto mapping = std::ranges::find_if(
        mappings, [&](const json::Value& one) { return text_at(one, "id") == volume.id; });
    if (mapping == mappings.end() && server_of_volume(volume) != server.id) continue;
    volume.edit()["status"] = "available";
    volume.edit()["attachments"].emplace_array();
    if (mapping == mappings.end() || is_true_at(mapping->as_object(), "delete_on_termination")) {
      begin_deleting_volume(store, volume);
    }
  }
}

Item& put_server(Store& store, std::string_view project, json::Object given, std::size_t number) {
  const auto id = numbered_id(Series::server, number);
  const auto link = [&](std::string_view relation, std::string_view version) {
    return json::Object{
        {"rel", relation},
        {"href", fmt::format("{}/compute{}/servers/{}", FakeOpenStack::default_url, version, id)}};
  };
  const auto now = store.timestamp();
  json::Object server{{"id", id},
                      {"name", ""},
                      {"status", "BUILD"},
                      {"tenant_id", project},
                      {"user_id", "u"},
                      {"metadata", json::Object()},
                      {"hostId", "0123456789abcdef0123456789abcdef0123456789abcdef01234567"},
                      {"image", ""},
                      {"flavor", json::Object{{"id", default_flavor_id}}},
                      {"created", now},
                      {"updated", now},
                      {"addresses", json::Object()},
                      {"accessIPv4", ""},
                      {"accessIPv6", ""},
                      {"links", json::Array{link("self", "/v2.1"), link("bookmark", "")}},
                      {"OS-DCF:diskConfig", "MANUAL"},
                      {"progress", 0},
                      {"OS-EXT-AZ:availability_zone", "az1"},
                      {"config_drive", ""},
                      {"key_name", nullptr},
                      {"OS-SRV-USG:launched_at", nullptr},
                      {"OS-SRV-USG:terminated_at", nullptr},
                      {"security_groups", json::Array()},
                      {"OS-EXT-STS:task_state", "spawning"},
                      {"OS-EXT-STS:vm_state", "building"},
                      {"OS-EXT-STS:power_state", 0},
                      {volumes_key, json::Array()},
                      {"locked", false},
                      {"locked_reason", nullptr},
                      {"description", nullptr},
                      {"tags", json::Array()},
                      {"trusted_image_certificates", nullptr}};
  for (auto& member : given) server[member.key()] = std::move(member.value());
  return store.put_raw("servers", std::move(server));
}

}  // namespace

Item& make_server(Store& store, std::string_view project, json::Object server) {
  return put_server(store, project, std::move(server), store.next_number(Series::server));
}

Item& make_running_server(Store& store, std::string_view project, json::Object server) {
  const auto number = store.next_number(Series::server);
  auto& made = put_server(store, project, std::move(server), number);
  auto& port = make_port(store, project,
                         {{"id", numbered_id(Series::port_of_added_server, number)},
                          {"network_id", FakeOpenStack::private_network}},
                         number);
  port.made_by_nova = true;
  bind_port(store, port, made.id);
  show_port(store, port, made.edit());
  set_server_status(store, made, "ACTIVE");
  return made;
}

void begin_booting(Store& store, Item& server, json::Array ports) {
  set_volume_states(store, server, "reserved");
  store.after(store.options.boot_time / 2,
              [&store, id = server.id, ports = std::move(ports), fault = store.options.boot_fault] {
                if (auto* booting = booting_server(store, id)) {
                  connect_server(store, *booting, ports, fault);
                }
              });
  store.after(store.options.boot_time, [&store, id = server.id] {
    if (auto* booted = booting_server(store, id)) {
      set_volume_states(store, *booted, "in-use");
      set_server_status(store, *booted, "ACTIVE");
    }
  });
}

std::string vm_state_of(std::string_view status) {
  if (status == "SHUTOFF") return "stopped";
  return status == "BUILD" ? "building" : text::to_lower(status);
}

void set_server_status(Store& store, Item& server, std::string_view status) {
  auto& body = server.edit();
  body["status"] = status;
  body["updated"] = store.timestamp();
  body["OS-EXT-STS:vm_state"] = vm_state_of(status);
  body["OS-EXT-STS:power_state"] = status == "ACTIVE" ? 1 : (status == "SHUTOFF" ? 4 : 0);
  if (!server.deleting) body["OS-EXT-STS:task_state"] = nullptr;
  if (auto& launched = body["OS-SRV-USG:launched_at"]; launched.is_null() && status == "ACTIVE") {
    // Nova writes this time with no zone, and other clients read it in no other form.
    launched = text::replace_all(store.timestamp(), "Z", ".000000");
  }
}

void begin_deleting_server(Store& store, Item& server) {
  server.deleting = true;
  server.edit()["OS-EXT-STS:task_state"] = "deleting";
  store.after(store.options.server_delete_time,
              [&store, id = server.id] { erase_server(store, id); });
}

void erase_server(Store& store, const std::string& id) {
  const auto* server = store.find("servers", id);
  if (server == nullptr) return;
  release_volumes(store, *server);
  store.erase("servers", id);
  for (const auto& port_id : store.ids_where("ports", "device_id", id)) {
    if (auto& port = store.all("ports").at(port_id); port.made_by_nova) {
      erase_from_neutron(store, "ports", port_id);
    } else {
      bind_port(store, port, "");
    }
  }
}

void show_ports_in_server(Store& store, std::string_view id) {
  auto* server = store.find("servers", id);
  if (server == nullptr) return;
  auto& body = server->edit();
  body["addresses"].emplace_object();
  body["security_groups"].emplace_array();
  for (const auto& [port_id, port] : store.all("ports")) {
    if (port.text("device_id") == id) show_port(store, port, body);
  }
}

}  // namespace davit::testing::fake_openstack
