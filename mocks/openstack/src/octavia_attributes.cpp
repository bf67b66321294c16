#include "octavia_attributes.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <set>

#include <davit/core/text.hpp>

namespace davit::testing::fake_openstack {
namespace {

/// Each list of names is separated by spaces.
struct Schema {
  std::string_view collection;
  /// As JSON, beside those that all resources have.
  std::string_view defaults;
  std::string_view required;
  /// What an update may not name.
  std::string_view fixed;
  /// What only a create may name, and is not stored as it is given.
  std::string_view relatives;
};

constexpr auto schemas = std::to_array<Schema>({
    {"loadbalancers",
     R"("description":"","provider":"amphora","flavor_id":null,"availability_zone":null,
        "vip_address":null,"vip_port_id":null,"vip_subnet_id":null,"vip_network_id":null,
        "vip_qos_policy_id":null,"additional_vips":[])",
     "",
     "provider flavor_id availability_zone vip_address vip_port_id vip_subnet_id vip_network_id "
     "additional_vips",
     "listeners pools project_id"},
    {"listeners",
     R"("description":"","protocol":"","protocol_port":0,"connection_limit":-1,
        "default_pool_id":null,"default_tls_container_ref":null,"sni_container_refs":[],
        "insert_headers":{},"allowed_cidrs":null,"timeout_client_data":50000,
        "timeout_member_connect":5000,"timeout_member_data":50000,"timeout_tcp_inspect":0)",
     "protocol protocol_port", "protocol protocol_port", "loadbalancer_id default_pool project_id"},
    {"pools", R"("description":"","protocol":"","lb_algorithm":"","session_persistence":null)",
     "protocol lb_algorithm", "protocol",
     "loadbalancer_id listener_id members healthmonitor project_id"},
    {"members",
     R"("address":"","protocol_port":0,"subnet_id":null,"weight":1,"backup":false,
        "monitor_address":null,"monitor_port":null)",
     "address protocol_port", "address protocol_port subnet_id", "project_id"},
    {"healthmonitors",
     R"("type":"","delay":0,"timeout":0,"max_retries":0,"max_retries_down":3,"http_method":null,
        "url_path":null,"expected_codes":null,"http_version":null,"domain_name":null)",
     "type delay timeout max_retries", "type", "pool_id project_id"},
});

struct Bounds {
  std::string_view names;
  std::int64_t low;
  std::int64_t high = std::numeric_limits<std::int32_t>::max();
};

constexpr auto attribute_bounds = std::to_array<Bounds>({
    {"protocol_port monitor_port", 1, 65'535},
    {"weight", 0, 256},
    {"max_retries max_retries_down", 1, 10},
    {"connection_limit", -1},
    {"delay timeout timeout_client_data timeout_member_connect timeout_member_data "
     "timeout_tcp_inspect",
     0},
});

/// By "collection.attribute".
constexpr auto attribute_choices = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"listeners.protocol", "TCP UDP SCTP HTTP HTTPS TERMINATED_HTTPS"},
    {"pools.protocol", "TCP UDP SCTP HTTP HTTPS PROXY PROXYV2"},
    {"pools.lb_algorithm", "ROUND_ROBIN LEAST_CONNECTIONS SOURCE_IP SOURCE_IP_PORT"},
    {"healthmonitors.type", "TCP UDP-CONNECT SCTP HTTP HTTPS PING TLS-HELLO"},
});

/// Attributes and choices, with the N of the version 2.N that brought them.
constexpr auto octavia_novelties = std::to_array<std::pair<std::string_view, int>>({
    {"timeout_client_data timeout_member_connect timeout_member_data timeout_tcp_inspect", 1},
    {"tags", 5},
    {"flavor_id", 6},
    {"allowed_cidrs", 12},
    {"SOURCE_IP_PORT", 13},
    {"availability_zone", 14},
    {"PROXYV2", 22},
    {"SCTP", 23},
    {"additional_vips", 26},
});

bool is_too_new(const Store& store, std::string_view word) {
  return std::ranges::any_of(octavia_novelties, [&](const auto& novelty) {
    return store.options.octavia_version < novelty.second && has_word(novelty.first, word);
  });
}

const Schema& schema_of(std::string_view collection) {
  return *std::ranges::find(schemas, collection, &Schema::collection);
}

const json::Object& defaults_of(std::string_view collection) {
  static const auto all = [] {
    json::Object parsed;
    for (const auto& schema : schemas) {
      const auto document = json::Document::parse(
          fmt::format(R"({{"name":"","admin_state_up":true,"tags":[],{}}})", schema.defaults));
      parsed[schema.collection] = document.value().root().to_value();
    }
    return parsed;
  }();
  return object_at(all, collection);
}

bool is_allowed(const Store& store, std::string_view collection, std::string_view name,
                json::View value) {
  for (const auto& bounds : attribute_bounds) {
    if (!has_word(bounds.names, name)) continue;
    return value.as_int() >= bounds.low && value.as_int() <= bounds.high;
  }
  const auto choices = std::ranges::find(attribute_choices, fmt::format("{}.{}", collection, name),
                                         [](const auto& entry) { return entry.first; });
  if (choices != attribute_choices.end()) {
    return has_word(choices->second, value.text()) && !is_too_new(store, value.text());
  }
  if (name.ends_with("address")) return IpAddress::parse(value.text()).has_value();
  const auto is_short = [](json::View one) { return text::characters_in(one.text()) <= 255; };
  if (name == "allowed_cidrs") {
    return value.is_array() && std::ranges::all_of(value.items(), [](json::View one) {
             return Cidr::parse(one.text()).has_value();
           });
  }
  const auto& usual = defaults_of(collection).at(name);
  return (usual.is_null() || usual.kind() == value.to_value().kind()) && is_short(value) &&
         std::ranges::all_of(value.items(), is_short);
}

/// As it comes back from Octavia's database.
json::Value as_stored(std::string_view name, json::View value) {
  if (name == "session_persistence") {
    json::Object whole;
    for (const auto* key :
         {"type", "cookie_name", "persistence_timeout", "persistence_granularity"}) {
      whole[key] = value[key].to_value();
    }
    return whole;
  }
  if (name != "tags" && name != "allowed_cidrs") return value.to_value();
  std::set<std::string> sorted;
  for (const auto one : value.items()) {
    const auto cidr = name == "tags" ? std::nullopt : Cidr::parse(one.text());
    sorted.insert(cidr ? cidr->to_string() : one.text());
  }
  if (sorted.empty() && name == "allowed_cidrs") return nullptr;
  return json::Array(sorted.begin(), sorted.end());
}

Result<json::Object> read_over(const Store& store, std::string_view collection, json::View asked,
                               json::Object body, bool is_new) {
  if (!asked.is_object()) return fail(Code::invalid_argument, "Missing argument: {}", collection);
  const auto& schema = schema_of(collection);
  for (const auto& [name, value] : asked.members()) {
    if (is_new && has_word(schema.relatives, name)) continue;
    if (!has_attribute(collection, name) || is_too_new(store, name) ||
        (!is_new && has_word(schema.fixed, name))) {
      return fail(Code::invalid_argument, "Unknown attribute for argument {}: {}",
                  kind_named(collection)->singular, name);
    }
    if (value.exists() ? !is_allowed(store, collection, name, value)
                       : has_word(schema.required, name)) {
      return fail(Code::invalid_argument, "Invalid input for field/attribute {}. Value: '{}'.",
                  name, json::write(value.to_value()));
    }
    body[name] = value.exists() ? as_stored(name, value) : defaults_of(collection).at(name);
  }
  return body;
}

std::unexpected<Error> unsupported_by(const Item& balancer, std::string_view option) {
  return fail(Code::unsupported, "Provider '{}' does not support a requested option: {}",
              balancer.text("provider"), option);
}

bool is_ovn(const Item& balancer) { return balancer.text("provider") == "ovn"; }

}  // namespace

bool has_attribute(std::string_view collection, std::string_view name) {
  return defaults_of(collection).contains(name);
}

Result<json::Object> read_new(const Store& store, std::string_view collection, json::View asked) {
  for (const auto name : text::split(schema_of(collection).required, ' ')) {
    if (asked[name].exists()) continue;
    return fail(Code::invalid_argument,
                "Invalid input for field/attribute {}. Value: 'None'. Mandatory field missing.",
                name);
  }
  json::Object body;
  for (const auto& usual : defaults_of(collection)) {
    if (!is_too_new(store, usual.key())) body[usual.key()] = usual.value();
  }
  if (collection == "healthmonitors" && asked["type"].text().starts_with("HTTP")) {
    body["http_method"] = "GET";
    body["url_path"] = "/";
    body["expected_codes"] = "200";
  }
  return read_over(store, collection, asked, std::move(body), true);
}

Result<json::Object> read_update(const Store& store, std::string_view collection, json::View asked,
                                 const Item& item) {
  return read_over(store, collection, asked, item.body(), false);
}

Result<void> check_listener(const json::Object& listener, const Item& balancer) {
  const auto protocol = text_at(listener, "protocol");
  if (!object_at(listener, "insert_headers").empty() &&
      !has_word("HTTP TERMINATED_HTTPS", protocol)) {
    return fail(Code::invalid_argument,
                "insert-headers is not a valid option for a {} protocol listener.", protocol);
  }
  if (const bool needed = protocol == "TERMINATED_HTTPS";
      needed == text_at(listener, "default_tls_container_ref").empty()) {
    return fail(
        Code::invalid_argument,
        "Validation failure: Certificate container references are {} {} protocol listeners.",
        needed ? "required for" : "not allowed on", protocol);
  }
  const auto vip = balancer.text("vip_address");
  for (const auto& cidr : array_at(listener, "allowed_cidrs")) {
    if (is_ovn(balancer)) return unsupported_by(balancer, "allowed_cidrs");
    if (text_of(cidr).contains(':') == vip.contains(':')) continue;
    return fail(Code::invalid_argument,
                "Validation failure: CIDR {} IP version incompatible with VIP {} IP version.",
                text_of(cidr), vip);
  }
  if (is_ovn(balancer) && protocol.contains("HTTP")) return unsupported_by(balancer, protocol);
  return ok();
}

Result<void> check_pool(const json::Object& pool, const Item& balancer) {
  const auto protocol = text_at(pool, "protocol");
  const auto algorithm = text_at(pool, "lb_algorithm");
  if (is_ovn(balancer) && !has_word("TCP UDP SCTP", protocol)) {
    return unsupported_by(balancer, protocol);
  }
  if (is_ovn(balancer) != (algorithm == "SOURCE_IP_PORT")) {
    return unsupported_by(balancer, algorithm);
  }
  return ok();
}

Result<void> check_monitor(const Store& store, const json::Object& monitor, const Item& pool,
                           const Item& balancer) {
  const auto type = text_at(monitor, "type");
  const auto* fitting = "TCP HTTP HTTPS PING TLS-HELLO";
  if (has_word("UDP SCTP", pool.text("protocol"))) {
    fitting = store.options.octavia_version < 16 ? "UDP-CONNECT" : "UDP-CONNECT SCTP TCP HTTP";
  }
  if (!has_word(fitting, type)) {
    return fail(Code::invalid_argument,
                "Validation failure: The {} type is not supported for pools of type {}.", type,
                pool.text("protocol"));
  }
  if (type == "UDP-CONNECT" && monitor.at("delay").as_int64() < 3) {
    return fail(Code::invalid_argument,
                "Validation failure: The request delay value should be larger than 3 for "
                "UDP-CONNECT health monitor type.");
  }
  for (const auto* name : {"http_method", "url_path", "expected_codes"}) {
    if (type.starts_with("HTTP") || text_at(monitor, name).empty()) continue;
    return fail(Code::invalid_argument, "{} is not a valid option for health monitors of type {}",
                name, type);
  }
  if (is_ovn(balancer) && !has_word("TCP UDP-CONNECT", type)) return unsupported_by(balancer, type);
  return ok();
}

Result<void> check_protocols_fit(const json::Object& listener, const json::Object& pool) {
  const auto front = text_at(listener, "protocol");
  const auto back = text_at(pool, "protocol");
  auto fitting = front;
  if (front == "TCP") fitting = "TCP HTTP HTTPS PROXY PROXYV2";
  if (front == "HTTPS") fitting = "TCP HTTPS PROXY PROXYV2";
  if (front == "HTTP" || front == "TERMINATED_HTTPS") fitting = "HTTP PROXY PROXYV2";
  if (has_word(fitting, back)) return ok();
  return fail(Code::invalid_argument,
              "Validation failure: The pool protocol '{}' is invalid while the listener protocol "
              "is '{}'.",
              back, front);
}

}  // namespace davit::testing::fake_openstack
