#include "balancers.hpp"

#include <algorithm>

#include "neutron.hpp"

namespace davit::testing::fake_openstack {
namespace {

/// Octavia leaves out the zone.
json::Value octavia_time(const Store& store) {
  const auto time = store.timestamp();
  return json::Value(time.substr(0, time.find('Z')));
}

json::Object link_to(const Item& item) { return {{"id", item.id}}; }

void drop_link(Item& parent, std::string_view collection, std::string_view id) {
  auto& links = parent.edit()[collection].as_array();
  links.erase(
      std::ranges::remove(links, id, [](const json::Value& link) { return text_at(link, "id"); })
          .begin(),
      links.end());
}

Item& put_pending(Store& store, std::string_view collection, json::Object body,
                  std::string_view project) {
  body[provisioning] = "PENDING_CREATE";
  body["operating_status"] = "OFFLINE";
  body["project_id"] = project;
  body["created_at"] = octavia_time(store);
  body["updated_at"] = nullptr;
  return store.put(collection, std::move(body), project);
}

/// The children before their parent, so that `visit` may erase what it is given.
void for_each_child(Store& store, const Item& parent,
                    const std::function<void(std::string_view collection, Item&)>& visit) {
  const bool is_balancer = parent.balancer == parent.id;
  if (auto* monitor = monitor_of(store, parent)) visit("healthmonitors", *monitor);
  for (auto* member : linked(store, parent, "members")) visit("members", *member);
  if (!is_balancer) return;
  for (auto* pool : linked(store, parent, "pools")) {
    for_each_child(store, *pool, visit);
    visit("pools", *pool);
  }
  for (auto* listener : linked(store, parent, "listeners")) visit("listeners", *listener);
}

void erase_alone(Store& store, std::string_view collection, Item& item) {
  const auto id = item.id;
  auto& balancer = balancer_of(store, item);
  if (collection == "members") {
    drop_link(store.all("pools").at(std::string(item.text("pool_id"))), collection, id);
  } else if (collection == "healthmonitors") {
    for (auto* pool : linked(store, item, "pools")) pool->edit().erase("healthmonitor_id");
  } else if (collection == "loadbalancers") {
    const auto* port = store.find("ports", item.text("vip_port_id"));
    if (port != nullptr && port->text("device_id") == "lb-" + id) {
      erase_from_neutron(store, "ports", std::string(item.text("vip_port_id")));
    }
  } else {
    for (auto* listener : linked(store, item, "listeners")) {
      listener->edit()["default_pool_id"] = nullptr;
    }
    drop_link(balancer, collection, id);
    show_listeners_in_pools(store, balancer);
  }
  store.erase(collection, id);
}

}  // namespace

std::vector<Item*> linked(Store& store, const Item& parent, std::string_view collection) {
  std::vector<Item*> items;
  for (const auto& link : array_at(parent.body(), collection)) {
    if (auto* item = store.find(collection, text_at(link, "id"))) items.push_back(item);
  }
  return items;
}

Item* monitor_of(Store& store, const Item& pool) {
  return store.find("healthmonitors", pool.text("healthmonitor_id"));
}

Item& balancer_of(Store& store, const Item& item) {
  return store.all("loadbalancers").at(item.balancer);
}

Item& put_balancer(Store& store, json::Object body, std::string_view project) {
  body["listeners"].emplace_array();
  body["pools"].emplace_array();
  auto& balancer = put_pending(store, "loadbalancers", std::move(body), project);
  balancer.balancer = balancer.id;
  return balancer;
}

Item& put_child(Store& store, std::string_view collection, json::Object body, Item& parent) {
  if (collection == "members") {
    body["pool_id"] = parent.id;
  } else {
    body[collection == "healthmonitors" ? "pools" : "loadbalancers"] = array_of(link_to(parent));
  }
  if (collection == "pools") body["members"].emplace_array();
  auto& child = put_pending(store, collection, std::move(body), parent.project);
  child.balancer = parent.balancer;
  auto& balancer = balancer_of(store, child);
  child.stuck = store.options.stuck_children && balancer.text(provisioning) == "PENDING_CREATE";
  if (collection == "healthmonitors") {
    parent.edit()["healthmonitor_id"] = child.id;
  } else {
    parent.edit()[collection].as_array().emplace_back(link_to(child));
  }
  if (&parent == &balancer) show_listeners_in_pools(store, balancer);
  return child;
}

void show_listeners_in_pools(Store& store, const Item& balancer) {
  for (auto* pool : linked(store, balancer, "pools")) {
    auto& links = pool->edit()["listeners"].emplace_array();
    for (const auto* listener : linked(store, balancer, "listeners")) {
      if (listener->text("default_pool_id") == pool->id) links.emplace_back(link_to(*listener));
    }
  }
}

void set_provisioning(Store& store, Item& item, std::string_view status) {
  auto& body = item.edit();
  body[provisioning] = status;
  body["updated_at"] = octavia_time(store);
  if (status == "ACTIVE") body["operating_status"] = "ONLINE";
  item.deleting = status == "PENDING_DELETE";
  item.stuck = false;
}

void begin_change(Store& store, Item& balancer, std::string_view status) {
  const auto& options = store.options;
  const bool is_new = status == "PENDING_CREATE";
  if (!is_new) set_provisioning(store, balancer, status);
  auto delay = is_new ? options.balancer_build_time : options.balancer_update_time;
  if (balancer.deleting) delay = options.balancer_delete_time;
  store.after(delay, [&store, id = balancer.id, change = ++balancer.changes,
                      fails = is_new && options.balancer_fault] {
    auto* changed = store.find("loadbalancers", id);
    if (changed == nullptr || changed->changes != change) return;
    if (changed->deleting) return erase_from_octavia(store, "loadbalancers", id);
    end_change(store, *changed, fails ? "ERROR" : "ACTIVE");
  });
}

void end_change(Store& store, Item& balancer, std::string_view status) {
  for_each_child(store, balancer, [&](std::string_view collection, Item& child) {
    if (child.deleting) return erase_from_octavia(store, collection, std::string(child.id));
    if (!child.stuck && child.text(provisioning) != "ACTIVE") {
      set_provisioning(store, child, "ACTIVE");
    }
  });
  ++balancer.changes;
  set_provisioning(store, balancer, status);
}

void erase_from_octavia(Store& store, std::string_view collection, const std::string& id) {
  auto& item = store.all(collection).at(id);
  for_each_child(store, item,
                 [&](std::string_view kind, Item& child) { erase_alone(store, kind, child); });
  erase_alone(store, collection, item);
}

}  // namespace davit::testing::fake_openstack
