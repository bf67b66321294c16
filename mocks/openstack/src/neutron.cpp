#include "neutron.hpp"

#include <algorithm>
#include <set>

#include <davit/core/text.hpp>

#include "routers.hpp"
#include "security_groups.hpp"
#include "servers.hpp"
#include "subnets.hpp"

namespace davit::testing::fake_openstack {
namespace {

Response bad_neutron_request(std::string_view message) {
  return refuse_as_neutron(400, "HTTPBadRequest", message);
}

Refusal check_reference(const Exchange& exchange, std::string_view collection,
                        std::string_view id) {
  if (exchange.usable(collection, id) != nullptr) return std::nullopt;
  return not_found(*kind_named(collection), id);
}

Refusal check_neutron_filters(const http::Query& query, const Kind& kind) {
  constexpr std::string_view common =
      "id description tenant_id project_id revision_number fields limit marker";
  for (const auto& [name, value] : query) {
    if (!has_word(common, name) && !has_word(tag_filters, name) && !has_word(kind.filters, name)) {
      return bad_neutron_request(fmt::format("['{}'] is invalid attribute for filtering", name));
    }
  }
  return std::nullopt;
}

Refusal check_port_groups(const Exchange& exchange, json::View asked) {
  std::set<std::string> seen;
  for (const auto group : asked["security_groups"].items()) {
    if (!seen.insert(group.text()).second) {
      return bad_neutron_request("Invalid input for security_groups. Reason: Duplicate items.");
    }
    if (auto refusal = check_reference(exchange, "security-groups", group.text())) return refusal;
  }
  return std::nullopt;
}

Refusal check_address_is_free(Store& store, std::string_view network, std::string_view address) {
  if (!is_allocated(store, network, address)) return std::nullopt;
  const auto* subnet = subnet_for(store, network, address);
  return refuse_as_neutron(409, "IpAddressAlreadyAllocated",
                           fmt::format("IP address {} already allocated in subnet {}", address,
                                       subnet != nullptr ? subnet->id : ""));
}

Response create_port(const Exchange& exchange) {
  const auto asked = exchange.body["port"];
  const auto network = asked["network_id"].text();
  if (auto refusal = check_reference(exchange, "networks", network)) return *std::move(refusal);
  if (auto refusal = check_port_groups(exchange, asked)) return *std::move(refusal);
  for (const auto fixed : asked["fixed_ips"].items()) {
    if (!fixed.is_object()) return bad_neutron_request("Invalid input for fixed_ips.");
    const auto address = fixed["ip_address"].as_string();
    if (!address) continue;
    if (auto refusal = check_address_is_free(exchange.store, network, *address)) {
      return *std::move(refusal);
    }
  }
  if (auto refusal = check_neutron_quota(exchange, "ports")) return *std::move(refusal);
  json::Object body;
  copy_members(asked,
               {"name", "description", "network_id", "fixed_ips", "security_groups",
                "allowed_address_pairs", "port_security_enabled", "binding:vnic_type"},
               body);
  auto& port = make_port(exchange.store, exchange.project, std::move(body));
  exchange.store.apply_lag(Service::network, port);
  return reply_with(201, "port", port.body());
}

/// The port's address that a floating IP is to lead to.
std::string fixed_address_for(const Item& port, json::View asked) {
  const auto& fixed = array_at(port.body(), "fixed_ips");
  const auto first = fixed.empty() ? std::string_view() : text_at(fixed.front(), "ip_address");
  return std::string(asked["fixed_ip_address"].as_string().value_or(first));
}

/// `own_id` is empty for a floating IP that is yet to be made.
Refusal check_association(const Exchange& exchange, json::View asked, std::string_view own_id) {
  const auto port_id = asked["port_id"].text();
  if (port_id.empty()) return std::nullopt;
  const auto* port = exchange.usable("ports", port_id);
  if (port == nullptr) return not_found(*kind_named("ports"), port_id);
  const auto fixed = fixed_address_for(*port, asked);
  for (const auto& [id, other] : exchange.store.all("floatingips")) {
    if (id != own_id && other.text("port_id") == port_id &&
        other.text("fixed_ip_address") == fixed) {
      return refuse_as_neutron(409, "FloatingIPPortAlreadyAssociated",
                               fmt::format("Cannot associate floating IP with port {} using fixed "
                                           "IP {}, as that fixed IP already has a floating IP.",
                                           port_id, fixed));
    }
  }
  return std::nullopt;
}

/// Moves a floating IP to the port that `asked` names, or to none.
void associate(Store& store, Item& address, json::View asked) {
  const auto* before = store.find("ports", address.text("port_id"));
  const auto* after = store.find("ports", asked["port_id"].text());
  auto& body = address.edit();
  body["port_id"] = nullptr;
  body["fixed_ip_address"] = nullptr;
  if (after != nullptr) {
    body["port_id"] = after->id;
    body["fixed_ip_address"] = fixed_address_for(*after, asked);
  }
  body["status"] = after != nullptr ? "ACTIVE" : "DOWN";
  for (const auto* port : {before, after}) {
    if (port != nullptr) show_ports_in_server(store, port->text("device_id"));
  }
}

/// Of the address or the subnet that a new floating IP asks for.
Refusal check_floating_place(const Exchange& exchange, json::View asked, const Item& pool) {
  if (const auto address = asked["floating_ip_address"].as_string()) {
    if (exchange.store.options.admin)
      return check_address_is_free(exchange.store, pool.id, *address);
    return refuse_as_neutron(403, "PolicyNotAuthorized",
                             "(rule:create_floatingip and rule:create_floatingip:floating_ip_"
                             "address) is disallowed by policy");
  }
  const auto id = asked["subnet_id"].text();
  if (id.empty()) return std::nullopt;
  const auto* subnet = exchange.store.find("subnets", id);
  if (subnet == nullptr) return not_found(*kind_named("subnets"), id);
  if (subnet->text("network_id") == pool.id) return std::nullopt;
  return refuse_as_neutron(400, "InvalidInput",
                           fmt::format("Invalid input for operation: Failed to create port on "
                                       "network {}, because fixed_ips included invalid subnet {}.",
                                       pool.id, id));
}

Response create_floating_ip(const Exchange& exchange) {
  auto& store = exchange.store;
  const auto asked = exchange.body["floatingip"];
  const auto pool_id = asked["floating_network_id"].text();
  const auto* pool = exchange.usable("networks", pool_id);
  if (pool == nullptr) return not_found(*kind_named("networks"), pool_id);
  if (!is_true_at(pool->body(), "router:external")) {
    return refuse_as_neutron(400, "BadRequest",
                             fmt::format("Network {} is not a valid external network.", pool_id));
  }
  if (auto refusal = check_floating_place(exchange, asked, *pool)) return *std::move(refusal);
  if (auto refusal = check_association(exchange, asked, "")) return *std::move(refusal);
  if (auto refusal = check_neutron_quota(exchange, "floatingips")) return *std::move(refusal);
  const auto number = store.next_number(Series::item);
  const auto* subnet = store.find("subnets", asked["subnet_id"].text());
  const auto picked =
      pick_address(store, subnet != nullptr ? subnet : subnet_for(store, pool_id),
                   fmt::format("203.0.{}.{}", (113 + (number / 250)) % 256, number % 250), number);
  if (!picked) {
    return refuse_as_neutron(409, "IpAddressGenerationFailure",
                             fmt::format("No more IP addresses available on network {}.", pool_id));
  }
  auto& address = store.put(
      "floatingips",
      {{"id", numbered_id(Series::item, number)},
       {"floating_ip_address", asked["floating_ip_address"].as_string().value_or(*picked)},
       {"floating_network_id", pool_id},
       {"description", asked["description"].text()}},
      exchange.project);
  store.apply_lag(Service::network, address);
  associate(store, address, asked);
  return reply_with(201, "floatingip", address.body());
}

Response create_in_neutron(const Exchange& exchange, const Kind& kind) {
  if (kind.name == "security-group-rules") return create_rules(exchange);
  if (!exchange.body[kind.singular].is_object())
    return bad_neutron_request("Resource body required");
  if (kind.name == "security-groups") return create_group(exchange);
  if (kind.name == "routers") return create_router(exchange);
  return kind.name == "ports" ? create_port(exchange) : create_floating_ip(exchange);
}

Response update_in_neutron(const Exchange& exchange, const Kind& kind, Item& item) {
  if (kind.name == "routers") return update_router(exchange, item);
  auto& store = exchange.store;
  const auto asked = exchange.body[kind.singular];
  if (!asked.is_object() || kind.name == "security-group-rules") {
    return bad_neutron_request("Cannot update read-only attribute");
  }
  if (auto refusal = check_port_groups(exchange, asked)) return *std::move(refusal);
  if (auto refusal = check_address_pairs(exchange, asked)) return *std::move(refusal);
  if (!asked["security_groups"].items().empty() &&
      !asked["port_security_enabled"].as_bool().value_or(
          item.body().if_contains("port_security_enabled") == nullptr ||
          is_true_at(item.body(), "port_security_enabled"))) {
    return refuse_as_neutron(400, "PortSecurityAndIPRequiredForSecurityGroups",
                             "Port security must be enabled in order to use security groups.");
  }
  json::Object changes;
  copy_members(asked, {"port_id"}, changes);
  if (kind.name == "floatingips" && !changes.empty()) {
    if (auto refusal = check_association(exchange, asked, item.id)) return *std::move(refusal);
    associate(store, item, asked);
  }
  copy_members(
      asked,
      {"name", "description", "security_groups", "allowed_address_pairs", "port_security_enabled"},
      store.revise(item));
  complete_address_pairs(item.edit());
  if (kind.name == "ports") show_ports_in_server(store, item.text("device_id"));
  return reply_with(200, kind.singular, item.body());
}

Refusal check_revision(const http::Request& request, const Item& item) {
  const auto condition = request.headers.get("If-Match");
  const auto* revision = item.body().if_contains("revision_number");
  if (!condition || revision == nullptr) return std::nullopt;
  const auto current = json::write(*revision);
  if (*condition == "revision_number=" + current) return std::nullopt;
  return refuse_as_neutron(412, "RevisionNumberConstraintFailed",
                           fmt::format("Constrained to {}, but current revision is {}",
                                       condition->substr(condition->find('=') + 1), current));
}

}  // namespace

Refusal check_neutron_quota(const Exchange& exchange, std::string_view collection,
                            std::size_t more) {
  if (!exchange.exceeded_quota(collection, more)) return std::nullopt;
  return refuse_as_neutron(
      409, "OverQuota",
      fmt::format("Quota exceeded for resources: ['{}'].", kind_named(collection)->singular));
}

Refusal check_text_lengths(json::View asked) {
  for (const auto* key : {"name", "description"}) {
    if (text::characters_in(asked[key].text()) <= 255) continue;
    return bad_neutron_request(
        fmt::format("Invalid input for {}. Reason: it exceeds maximum length of 255.", key));
  }
  return std::nullopt;
}

Item& make_port(Store& store, std::string_view project, json::Object port, std::size_t number) {
  port.emplace("port_security_enabled", true);
  if (!port.contains("security_groups")) {
    const bool secured = is_true_at(port, "port_security_enabled");
    auto& groups = port["security_groups"].emplace_array();
    if (secured) groups.emplace_back(default_group_of(store, project));
  }
  if (array_at(port, "fixed_ips").empty()) port["fixed_ips"] = array_of(json::Object());
  const auto usual =
      fmt::format("10.{}.{}.{}", number / 62'500, (number / 250) % 250, (number % 250) + 1);
  for (auto& fixed : port["fixed_ips"].as_array()) {
    const auto* subnet = store.find("subnets", text_at(fixed, "subnet_id"));
    if (subnet == nullptr) {
      subnet = subnet_for(store, text_at(port, "network_id"), text_at(fixed, "ip_address"));
    }
    fixed.as_object().emplace("subnet_id", subnet != nullptr ? subnet->id : "");
    fixed.as_object().emplace("ip_address",
                              pick_address(store, subnet, usual, number).value_or(""));
  }
  port["mac_address"] = fmt::format("fa:16:3e:{:02x}:{:02x}:{:02x}", (number >> 16U) & 255U,
                                    (number >> 8U) & 255U, number & 255U);
  for (const auto* key : {"name", "device_id", "device_owner"}) port.emplace(key, "");
  for (const auto* key : {"allowed_address_pairs", "extra_dhcp_opts"}) {
    port.emplace(key, json::Array());
  }
  complete_address_pairs(port);
  port.emplace("status", "DOWN");
  port.emplace("admin_state_up", true);
  port.emplace("binding:vnic_type", "normal");
  return store.put("ports", std::move(port), project);
}

Item& make_port(Store& store, std::string_view project, json::Object port) {
  const auto number = store.next_number(Series::item);
  port["id"] = numbered_id(Series::item, number);
  // Above the numbers of the ports that come with `add_server`.
  return make_port(store, project, std::move(port), 100'000 + number);
}

void erase_from_neutron(Store& store, std::string_view collection, const std::string& id) {
  if (collection == "security-groups") return erase_group(store, id);
  if (collection == "security-group-rules") return erase_rule(store, id);
  auto& item = store.all(collection).at(id);
  if (collection == "floatingips") associate(store, item, {});
  const std::string server(item.text("device_id"));
  const std::string network(item.text("network_id"));
  store.erase(collection, id);
  if (collection == "subnets") show_subnets_in_network(store, network);
  if (collection != "ports") return;
  for (const auto& address_id : store.ids_where("floatingips", "port_id", id)) {
    auto& address = store.all("floatingips").at(address_id);
    associate(store, address, {});
    store.revise(address);
  }
  show_ports_in_server(store, server);
}

Response serve_neutron(const Exchange& exchange, const Kind& kind) {
  auto& store = exchange.store;
  if (kind.name.starts_with("security-group")) default_group_of(store, exchange.project);
  if (exchange.is("GET") && exchange.names_collection()) {
    if (auto refusal = check_neutron_filters(exchange.url.query, kind)) return *std::move(refusal);
  }
  const bool has_actions = kind.name == "routers" && exchange.is("PUT");
  if (exchange.is("GET") || !kind.changeable || exchange.path.size() > (has_actions ? 3 : 2)) {
    return read_collection(exchange, kind);
  }
  if (auto refusal = check_text_lengths(exchange.body[kind.singular])) return *std::move(refusal);
  if (exchange.names_collection()) {
    return exchange.is("POST") ? create_in_neutron(exchange, kind) : no_such_path();
  }
  auto* item = exchange.subject(kind);
  if (item == nullptr) return not_found(kind, exchange.path[1]);
  if (auto refusal = check_revision(exchange.request, *item)) return *std::move(refusal);
  if (exchange.is("PUT")) return update_in_neutron(exchange, kind, *item);
  if (!exchange.is("DELETE")) return no_such_path();
  if (kind.name == "security-groups") {
    if (auto refusal = check_group_deletion(store, *item)) return *std::move(refusal);
  }
  erase_from_neutron(store, kind.name, exchange.path[1]);
  return {.status = 204};
}

}  // namespace davit::testing::fake_openstack
