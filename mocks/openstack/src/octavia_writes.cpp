#include "octavia_writes.hpp"

#include <algorithm>
#include <map>

#include <davit/core/text.hpp>

#include "balancers.hpp"
#include "neutron.hpp"
#include "octavia_attributes.hpp"
#include "subnets.hpp"

namespace davit::testing::fake_openstack {
namespace {

bool is_switched_on(const Exchange& exchange, std::string_view parameter) {
  return text::parse_bool(exchange.url.parameter(parameter)).value_or(false);
}

Result<void> check_octavia_quota(const Exchange& exchange, std::string_view collection,
                                 std::size_t more = 1) {
  if (!exchange.exceeded_quota(collection, more)) return ok();
  return fail(Code::permission_denied, "Quota has been met for resources: {}",
              kind_named(collection)->noun);
}

Result<void> check_mutable(const Item& item, std::string_view noun) {
  if (item.text(provisioning) == "ACTIVE") return ok();
  return fail(Code::conflict, "{} {} is immutable and cannot be updated.", noun, item.id);
}

/// For a write to the balancer itself.
Result<void> check_state(const Item& balancer, std::string_view allowed) {
  if (has_word(allowed, balancer.text(provisioning))) return ok();
  return fail(Code::conflict, "Invalid state {} of loadbalancer resource {}",
              balancer.text(provisioning), balancer.id);
}

/// For a write to a child of `parent`, which is a balancer or a pool.
Result<void> check_may_change(Store& store, const Item& parent) {
  if (parent.id != parent.balancer) DAVIT_CHECK(check_mutable(parent, "Pool"));
  return check_mutable(balancer_of(store, parent), "Load Balancer");
}

Item& parent_of(Store& store, const Kind& kind, const Item& child) {
  if (kind.name == "members") return store.all("pools").at(std::string(child.text("pool_id")));
  if (kind.name == "healthmonitors") return *linked(store, child, "pools").at(0);
  return balancer_of(store, child);
}

std::string port_of(const json::Object& body) { return json::write(body.at("protocol_port")); }

Result<void> check_default_pool(Store& store, const json::Object& listener, const Item& balancer) {
  const auto id = text_at(listener, "default_pool_id");
  if (id.empty()) return ok();
  const auto* pool = store.find("pools", id);
  if (pool == nullptr || pool->balancer != balancer.id) {
    return fail(Code::not_found, "Pool {} not found.", id);
  }
  return check_protocols_fit(listener, pool->body());
}

/// `pool` is one that was made in the same request.
Result<Item*> add_listener(const Exchange& exchange, json::View asked, Item& balancer,
                           const Item* pool = nullptr) {
  auto& store = exchange.store;
  DAVIT_TRY(auto body, read_new(store, "listeners", asked));
  if (pool != nullptr) body["default_pool_id"] = pool->id;
  DAVIT_CHECK(check_octavia_quota(exchange, "listeners"));
  DAVIT_CHECK(check_listener(body, balancer));
  DAVIT_CHECK(check_default_pool(store, body, balancer));
  const auto transport_of = [](const json::Object& listener) {
    const auto protocol = text_at(listener, "protocol");
    return protocol.contains("HTTP") ? "TCP" : protocol;
  };
  for (const auto* other : linked(store, balancer, "listeners")) {
    if (port_of(other->body()) == port_of(body) &&
        transport_of(other->body()) == transport_of(body)) {
      return fail(Code::conflict,
                  "Another Listener on this Load Balancer is already using protocol {} and "
                  "protocol_port {}",
                  other->text("protocol"), port_of(body));
    }
  }
  body["l7policies"].emplace_array();
  return &put_child(store, "listeners", std::move(body), balancer);
}

Result<Item*> add_pool(const Exchange& exchange, json::View asked, Item& balancer) {
  auto& store = exchange.store;
  DAVIT_TRY(auto body, read_new(store, "pools", asked));
  DAVIT_CHECK(check_octavia_quota(exchange, "pools"));
  DAVIT_CHECK(check_pool(body, balancer));
  auto* listener = store.find("listeners", asked["listener_id"].text());
  if (listener != nullptr) {
    DAVIT_CHECK(check_protocols_fit(listener->body(), body));
    if (!listener->text("default_pool_id").empty()) {
      return fail(Code::conflict, "This listener already has a default pool");
    }
  }
  auto& pool = put_child(store, "pools", std::move(body), balancer);
  if (listener != nullptr) listener->edit()["default_pool_id"] = pool.id;
  show_listeners_in_pools(store, balancer);
  return &pool;
}

Result<Item*> add_monitor(const Exchange& exchange, json::View asked, Item& pool) {
  auto& store = exchange.store;
  DAVIT_TRY(auto body, read_new(store, "healthmonitors", asked));
  DAVIT_CHECK(check_octavia_quota(exchange, "healthmonitors"));
  DAVIT_CHECK(check_monitor(store, body, pool, balancer_of(store, pool)));
  if (monitor_of(store, pool) != nullptr) {
    return fail(Code::conflict, "This pool already has a health monitor");
  }
  return &put_child(store, "healthmonitors", std::move(body), pool);
}

/// What tells members apart, in the words of the error for two that are alike.
std::string member_key(const json::Object& member) {
  return fmt::format("ip {} on protocol_port {}", text_at(member, "address"), port_of(member));
}

std::unexpected<Error> repeated_member(std::string_view key) {
  return fail(Code::conflict, "Another member on this pool is already using {}", key);
}

std::map<std::string, Item*> members_by_key(Store& store, const Item& pool) {
  std::map<std::string, Item*> members;
  for (auto* one : linked(store, pool, "members")) members[member_key(one->body())] = one;
  return members;
}

Result<json::Object> read_member(const Exchange& exchange, json::View asked, const Item& pool) {
  const auto subnet = asked["subnet_id"].text();
  if (!subnet.empty() && exchange.usable("subnets", subnet) == nullptr) {
    return fail(Code::not_found, "Subnet {} not found.", subnet);
  }
  if (asked["monitor_port"].exists() &&
      balancer_of(exchange.store, pool).text("provider") == "ovn") {
    return fail(Code::unsupported,
                "Provider 'ovn' does not support a requested option: monitor_port");
  }
  return read_new(exchange.store, "members", asked);
}

Result<Item*> add_member(const Exchange& exchange, json::View asked, Item& pool) {
  DAVIT_TRY(auto body, read_member(exchange, asked, pool));
  DAVIT_CHECK(check_octavia_quota(exchange, "members"));
  if (const auto key = member_key(body); members_by_key(exchange.store, pool).contains(key)) {
    return repeated_member(key);
  }
  return &put_child(exchange.store, "members", std::move(body), pool);
}

Result<void> set_members(const Exchange& exchange, json::View asked, Item& pool, bool additive) {
  auto& store = exchange.store;
  auto old = members_by_key(store, pool);
  std::map<std::string, std::pair<json::View, json::Object>> wanted;
  for (const auto one : asked.items()) {
    DAVIT_TRY(auto body, read_member(exchange, one, pool));
    const auto key = member_key(body);
    if (!wanted.try_emplace(key, one, std::move(body)).second) return repeated_member(key);
  }
  if (wanted.size() > old.size()) {
    DAVIT_CHECK(check_octavia_quota(exchange, "members", wanted.size() - old.size()));
  }
  for (auto& [key, member] : wanted) {
    auto& [given, body] = member;
    const auto kept = old.extract(key);
    if (kept.empty()) {
      put_child(store, "members", std::move(body), pool);
      continue;
    }
    // What the request leaves out is reset, but for these.
    for (const auto* name : {"name", "subnet_id", "tags"}) {
      if (!given[name].exists()) body.erase(name);
    }
    for (auto& attribute : body) kept.mapped()->edit()[attribute.key()] = attribute.value();
    set_provisioning(store, *kept.mapped(), "PENDING_UPDATE");
  }
  if (additive) return ok();
  for (const auto& [key, member] : old) set_provisioning(store, *member, "PENDING_DELETE");
  return ok();
}

/// Of a create in one request, where a listener names its pool or defines it.
Result<void> add_children(const Exchange& exchange, json::View asked, Item& balancer) {
  auto definitions = asked["pools"].items();
  for (const auto listener : asked["listeners"].items()) {
    if (listener["default_pool"].members().size() > 1) {
      definitions.push_back(listener["default_pool"]);
    }
  }
  std::map<std::string, Item*> pools;
  for (const auto one : definitions) {
    const auto name = one["name"].text();
    if (name.empty() || pools.contains(name)) {
      return fail(Code::invalid_argument,
                  "Validation failure: Pools must have unique names when creating a fully "
                  "populated loadbalancer.");
    }
    DAVIT_TRY(auto* pool, add_pool(exchange, one, balancer));
    pools[name] = pool;
    if (one["healthmonitor"].exists()) {
      DAVIT_CHECK(add_monitor(exchange, one["healthmonitor"], *pool));
    }
    DAVIT_CHECK(set_members(exchange, one["members"], *pool, true));
  }
  for (const auto listener : asked["listeners"].items()) {
    const auto name = listener["default_pool"]["name"].text();
    if (listener["default_pool"].exists() && !pools.contains(name)) {
      return fail(Code::invalid_argument,
                  "Validation failure: Pool '{}' was referenced but no full definition was found.",
                  name);
    }
    DAVIT_CHECK(add_listener(exchange, listener, balancer, name.empty() ? nullptr : pools[name]));
  }
  return ok();
}

Result<const Item*> vip_reference(const Exchange& exchange, std::string_view collection,
                                  std::string_view id) {
  if (const auto* item = exchange.usable(collection, id)) return item;
  return fail(Code::invalid_argument, "{} {} not found.", kind_named(collection)->noun, id);
}

Result<const Item*> make_vip_port(const Exchange& exchange, const Item& balancer) {
  auto& store = exchange.store;
  const auto address = balancer.text("vip_address");
  const auto network = balancer.text("vip_network_id");
  auto subnet_id = balancer.text("vip_subnet_id");
  if (subnet_id.empty() && network.empty()) {
    return fail(Code::invalid_argument,
                "Validation failure: VIP must contain one of: vip_port_id, vip_network_id, "
                "vip_subnet_id.");
  }
  if (!network.empty()) DAVIT_CHECK(vip_reference(exchange, "networks", network));
  if (const auto* usual = subnet_for(store, network, address);
      subnet_id.empty() && usual != nullptr) {
    subnet_id = usual->id;
  }
  DAVIT_TRY(const auto* subnet, vip_reference(exchange, "subnets", subnet_id));
  if (!network.empty() && subnet->text("network_id") != network) {
    return fail(Code::invalid_argument, "Subnet {} not found.", subnet_id);
  }
  json::Object fixed{{"subnet_id", subnet_id}};
  if (!address.empty()) fixed["ip_address"] = address;
  // Octavia passes on Neutron's refusals as its own failures.
  const auto failure = [&](const std::string& message) {
    return fail(Code::internal, "Provider '{}' reports error: {}", balancer.text("provider"),
                message);
  };
  if (!address.empty() && !lies_in(*subnet, address)) {
    return failure(
        fmt::format("IP address {} is not a valid IP for the specified subnet.", address));
  }
  if (!address.empty() && is_allocated(store, subnet->text("network_id"), address)) {
    return failure(fmt::format("IP address {} already allocated in subnet {}", address, subnet_id));
  }
  if (exchange.exceeded_quota("ports")) return failure("Quota exceeded for resources: ['port'].");
  return &make_port(store, exchange.project,
                    {{"name", "octavia-lb-" + balancer.id},
                     {"network_id", subnet->text("network_id")},
                     {"fixed_ips", array_of(std::move(fixed))},
                     {"admin_state_up", false},
                     {"device_id", "lb-" + balancer.id},
                     {"device_owner", "Octavia"}});
}

Result<void> place_vip(const Exchange& exchange, Item& balancer) {
  const auto given = balancer.text("vip_port_id");
  DAVIT_TRY(const auto* port, given.empty() ? make_vip_port(exchange, balancer)
                                            : vip_reference(exchange, "ports", given));
  if (!given.empty() && !port->text("device_id").empty()) {
    return fail(Code::invalid_argument, "Validation failure: Port {} is already in use.", given);
  }
  std::vector<const json::Value*> fitting;
  for (const auto& fixed : array_at(port->body(), "fixed_ips")) {
    const auto agrees = [&](std::string_view asked, std::string_view key) {
      return balancer.text(asked).empty() || balancer.text(asked) == text_at(fixed, key);
    };
    if (agrees("vip_subnet_id", "subnet_id") && agrees("vip_address", "ip_address")) {
      fitting.push_back(&fixed);
    }
  }
  if (fitting.size() != 1) {
    return fail(Code::invalid_argument,
                "Validation failure: VIP port's subnet could not be determined. Please specify "
                "either a VIP subnet or address.");
  }
  auto& body = balancer.edit();
  body["vip_port_id"] = port->id;
  body["vip_network_id"] = port->text("network_id");
  body["vip_subnet_id"] = text_at(*fitting.front(), "subnet_id");
  body["vip_address"] = text_at(*fitting.front(), "ip_address");
  return ok();
}

Result<Item*> create_balancer(const Exchange& exchange, json::View asked) {
  auto& store = exchange.store;
  DAVIT_TRY(auto body, read_new(store, "loadbalancers", asked));
  if (const auto provider = text_at(body, "provider");
      !has_word("amphora amphorav2 octavia ovn", provider)) {
    return fail(Code::invalid_argument, "Provider '{}' is not enabled.", provider);
  }
  DAVIT_CHECK(check_octavia_quota(exchange, "loadbalancers"));
  auto& balancer = put_balancer(store, std::move(body), exchange.project);
  auto built = place_vip(exchange, balancer);
  if (built) built = add_children(exchange, asked, balancer);
  if (!built) {
    erase_from_octavia(store, "loadbalancers", std::string(balancer.id));
    return fail(built.error());
  }
  store.apply_lag(Service::load_balancer, balancer);
  begin_change(store, balancer, "PENDING_CREATE");
  return &balancer;
}

Result<Item*> parent_named(const Exchange& exchange, const Kind& kind, json::View asked) {
  if (kind.name == "healthmonitors") {
    return find_in_octavia(exchange, "pools", asked["pool_id"].text());
  }
  if (asked["listener_id"].exists()) {
    DAVIT_TRY(const auto* listener,
              find_in_octavia(exchange, "listeners", asked["listener_id"].text()));
    return &balancer_of(exchange.store, *listener);
  }
  return find_in_octavia(exchange, "loadbalancers", asked["loadbalancer_id"].text());
}

}  // namespace

Result<Item*> find_in_octavia(const Exchange& exchange, std::string_view collection,
                              std::string_view id) {
  const auto& kind = *kind_named(collection);
  if (auto* item = exchange.shown(kind, id)) return item;
  if (exchange.store.find(collection, id) != nullptr &&
      exchange.usable(collection, id) == nullptr) {
    return fail(Code::permission_denied, "Policy does not allow this request to be performed.");
  }
  return fail(Code::not_found, "{} {} not found.", kind.noun, id);
}

Result<Item*> create_in_octavia(const Exchange& exchange, const Kind& kind, Item* pool) {
  const auto asked = exchange.body[kind.singular];
  if (kind.name == "loadbalancers") return create_balancer(exchange, asked);
  DAVIT_TRY(auto* parent, pool != nullptr ? pool : parent_named(exchange, kind, asked));
  DAVIT_CHECK(check_may_change(exchange.store, *parent));
  for (const auto* child : {"default_pool", "members", "healthmonitor"}) {
    // Octavia's schema has them, but only a new balancer can bring children.
    if (asked[child].exists()) return fail(Code::internal, "Cannot store {}.", child);
  }
  const auto add = [&] {
    if (kind.name == "listeners") return add_listener(exchange, asked, *parent);
    if (kind.name == "pools") return add_pool(exchange, asked, *parent);
    if (kind.name == "members") return add_member(exchange, asked, *parent);
    return add_monitor(exchange, asked, *parent);
  };
  DAVIT_TRY(auto* child, add());
  begin_change(exchange.store, balancer_of(exchange.store, *child), "PENDING_UPDATE");
  return child;
}

Result<void> update_in_octavia(const Exchange& exchange, const Kind& kind, Item& item) {
  auto& store = exchange.store;
  auto& balancer = balancer_of(store, item);
  const auto& parent = parent_of(store, kind, item);
  DAVIT_TRY(auto body, read_update(store, kind.name, exchange.body[kind.singular], item));
  DAVIT_CHECK(&item == &balancer ? check_state(item, "ACTIVE") : check_may_change(store, parent));
  if (kind.name == "listeners") {
    DAVIT_CHECK(check_listener(body, balancer));
    DAVIT_CHECK(check_default_pool(store, body, balancer));
  }
  if (kind.name == "pools") DAVIT_CHECK(check_pool(body, balancer));
  if (kind.name == "healthmonitors") DAVIT_CHECK(check_monitor(store, body, parent, balancer));
  item.edit() = std::move(body);
  show_listeners_in_pools(store, balancer);
  set_provisioning(store, item, "PENDING_UPDATE");
  begin_change(store, balancer, "PENDING_UPDATE");
  return ok();
}

Result<void> replace_members(const Exchange& exchange, Item& pool) {
  auto& store = exchange.store;
  const auto asked = exchange.body["members"];
  if (!asked.is_array()) return fail(Code::invalid_argument, "Missing argument: members");
  DAVIT_CHECK(check_may_change(store, pool));
  const bool additive =
      store.options.octavia_version >= 11 && is_switched_on(exchange, "additive_only");
  DAVIT_CHECK(set_members(exchange, asked, pool, additive));
  begin_change(store, balancer_of(store, pool), "PENDING_UPDATE");
  return ok();
}

Result<void> delete_in_octavia(const Exchange& exchange, const Kind& kind, Item& item) {
  auto& store = exchange.store;
  if (kind.name != "loadbalancers") {
    DAVIT_CHECK(check_may_change(store, parent_of(store, kind, item)));
    set_provisioning(store, item, "PENDING_DELETE");
    begin_change(store, balancer_of(store, item), "PENDING_UPDATE");
    return ok();
  }
  if (!is_switched_on(exchange, "cascade") &&
      !(array_at(item.body(), "listeners").empty() && array_at(item.body(), "pools").empty())) {
    return fail(Code::invalid_argument,
                "Validation failure: Cannot delete Load Balancer {} - it has children", item.id);
  }
  DAVIT_CHECK(check_state(item, "ACTIVE ERROR"));
  begin_change(store, item, "PENDING_DELETE");
  return ok();
}

}  // namespace davit::testing::fake_openstack
