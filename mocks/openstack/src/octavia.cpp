#include "octavia.hpp"

#include <set>

#include "balancers.hpp"
#include "octavia_attributes.hpp"
#include "octavia_writes.hpp"

namespace davit::testing::fake_openstack {
namespace {

int octavia_status_for(Code code) {
  if (code == Code::invalid_argument) return 400;
  if (code == Code::permission_denied) return 403;
  if (code == Code::not_found) return 404;
  if (code == Code::conflict) return 409;
  return code == Code::unsupported ? 501 : 500;
}

json::Object status_of(const Item& item) {
  json::Object status;
  for (const auto* key : {"id", "name", "operating_status", "provisioning_status"}) {
    status[key] = item.text(key);
  }
  return status;
}

json::Object pool_status(Store& store, const Item& pool) {
  auto status = status_of(pool);
  if (const auto* monitor = monitor_of(store, pool)) {
    auto shown = status_of(*monitor);
    shown["type"] = monitor->text("type");
    status["health_monitor"] = std::move(shown);
  }
  auto& members = status["members"].emplace_array();
  for (const auto* member : linked(store, pool, "members")) {
    auto shown = status_of(*member);
    for (const auto* key : {"address", "protocol_port"}) shown[key] = member->body().at(key);
    members.emplace_back(std::move(shown));
  }
  return status;
}

/// A pool that no listener uses is not in it.
Response show_status_tree(Store& store, const Item& balancer) {
  auto status = status_of(balancer);
  auto& listeners = status["listeners"].emplace_array();
  for (const auto* listener : linked(store, balancer, "listeners")) {
    auto shown = status_of(*listener);
    auto& pools = shown["pools"].emplace_array();
    if (const auto* pool = store.find("pools", listener->text("default_pool_id"))) {
      pools.emplace_back(pool_status(store, *pool));
    }
    listeners.emplace_back(std::move(shown));
  }
  json::Object statuses;
  statuses["loadbalancer"] = std::move(status);
  return reply_with(200, "statuses", std::move(statuses));
}

Result<void> check_octavia_filters(const Exchange& exchange, const Kind& kind) {
  constexpr std::string_view common =
      "id project_id provisioning_status operating_status limit marker fields sort sort_key "
      "sort_dir";
  std::set<std::string_view> seen;
  for (const auto& [name, value] : exchange.url.query) {
    const bool by_tags = has_word(tag_filters, name);
    if (by_tags ? exchange.store.options.octavia_version < 5
                : !has_word(common, name) && !has_word(kind.filters, name) &&
                      !has_attribute(kind.name, name)) {
      return fail(Code::invalid_argument, "One or more arguments are either duplicate or invalid");
    }
    if (!by_tags && name != "fields" && !seen.insert(name).second) {
      return fail(Code::internal, "Illegal parameter data types varchar and row for operation '='");
    }
  }
  return ok();
}

Result<Response> list_in_octavia(const Exchange& exchange, const Kind& kind, const Item* pool) {
  DAVIT_CHECK(check_octavia_filters(exchange, kind));
  const auto& url = exchange.url;
  const auto balancer = url.parameter("loadbalancer_id") + url.parameter("load_balancer_id");
  const auto monitored = url.parameter("pool_id");
  const auto passes = filter_by_members(url.query);
  return read_collection(exchange, kind, [&](const Item& item) {
    return (pool == nullptr || item.text("pool_id") == pool->id) &&
           (balancer.empty() || item.balancer == balancer) &&
           (monitored.empty() || linked(exchange.store, item, "pools").at(0)->id == monitored) &&
           passes(item);
  });
}

/// The reply to its create has a balancer's children in full.
json::Object with_children(Store& store, const Item& item) {
  auto body = item.body();
  if (item.id != item.balancer) return body;
  auto& listeners = body["listeners"].emplace_array();
  for (const auto* listener : linked(store, item, "listeners")) {
    listeners.emplace_back(listener->body());
  }
  auto& pools = body["pools"].emplace_array();
  for (const auto* pool : linked(store, item, "pools")) {
    auto& members = pools.emplace_back(pool->body()).as_object()["members"].emplace_array();
    for (const auto* member : linked(store, *pool, "members")) members.emplace_back(member->body());
  }
  return body;
}

/// `pool` is that of the members in the path, and otherwise null.
Result<Response> serve_octavia_kind(const Exchange& exchange, const Kind& kind, Item* pool) {
  const auto& path = exchange.path;
  if (exchange.names_collection()) {
    if (exchange.is("GET")) return list_in_octavia(exchange, kind, pool);
    if (exchange.is("PUT") && pool != nullptr) {
      DAVIT_CHECK(replace_members(exchange, *pool));
      return Response{.status = 202};
    }
    if (!exchange.is("POST")) return no_such_path();
    DAVIT_TRY(const auto* made, create_in_octavia(exchange, kind, pool));
    return reply_with(201, kind.singular, with_children(exchange.store, *made));
  }
  DAVIT_TRY(auto* item, find_in_octavia(exchange, kind.name, path[1]));
  if (pool != nullptr && item->text("pool_id") != pool->id) return not_found(kind, item->id);
  if (path.size() == 3 && kind.name == "loadbalancers" && exchange.is("GET") &&
      has_word("status statuses", path[2])) {
    return show_status_tree(exchange.store, *item);
  }
  if (path.size() == 2 && exchange.is("PUT")) {
    DAVIT_CHECK(update_in_octavia(exchange, kind, *item));
    return reply_with(200, kind.singular, item->body());
  }
  if (path.size() == 2 && exchange.is("DELETE")) {
    DAVIT_CHECK(delete_in_octavia(exchange, kind, *item));
    return Response{.status = 204};
  }
  return read_collection(exchange, kind);
}

Result<Response> route_in_octavia(Exchange& exchange) {
  auto& path = exchange.path;
  if (path.size() < 2 || path.front() != "lbaas" || path[1] == "members") return no_such_path();
  path.erase(path.begin());
  Item* pool = nullptr;
  if (path.size() > 2 && path[0] == "pools" && path[2] == "members") {
    DAVIT_TRY(pool, find_in_octavia(exchange, "pools", path[1]));
    path.erase(path.begin(), path.begin() + 2);
  }
  const auto* kind = kind_named(path.front());
  if (kind == nullptr || kind->service != Service::load_balancer) return no_such_path();
  return serve_octavia_kind(exchange, *kind, pool);
}

}  // namespace

Response describe_octavia_versions(const Store& store, std::string_view origin) {
  json::Array versions;
  for (int minor = 0; minor <= store.options.octavia_version; ++minor) {
    versions.emplace_back(json::Object{
        {"id", fmt::format("v2.{}", minor)},
        {"status", minor == store.options.octavia_version ? "CURRENT" : "SUPPORTED"},
        {"links",
         array_of({{"rel", "self"}, {"href", fmt::format("{}/load-balancer/v2", origin)}})}});
  }
  return reply_with(200, "versions", std::move(versions));
}

Response serve_octavia(Exchange exchange) {
  auto reply = route_in_octavia(exchange);
  if (reply) return *std::move(reply);
  return refuse_as_octavia(octavia_status_for(reply.error().code), reply.error().message);
}

}  // namespace davit::testing::fake_openstack
