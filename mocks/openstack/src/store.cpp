#include "store.hpp"

#include <algorithm>
#include <array>

namespace davit::testing::fake_openstack {
namespace {

constexpr auto served_kinds = std::to_array<Kind>({
    {"servers", Service::compute, "servers", "server", "Instance", true},
    {"flavors", Service::compute, "flavors", "flavor", "Flavor"},
    {"os-keypairs", Service::compute, "keypairs", "keypair", "Keypair"},
    {"os-server-groups", Service::compute, "server_groups", "server_group", "Instance group"},
    {"os-availability-zone", Service::compute, "availabilityZoneInfo", "zone", "Zone"},
    {"ports", Service::network, "ports", "port", "Port", true,
     "name status network_id device_id device_owner mac_address security_groups fixed_ips"},
    {"floatingips", Service::network, "floatingips", "floatingip", "FloatingIP", true,
     "status floating_ip_address floating_network_id fixed_ip_address port_id router_id"},
    {"security-groups", Service::network, "security_groups", "security_group", "SecurityGroup",
     true, "name shared stateful"},
    {"security-group-rules", Service::network, "security_group_rules", "security_group_rule",
     "SecurityGroupRule", true,
     "security_group_id direction ethertype protocol port_range_min port_range_max "
     "remote_ip_prefix remote_group_id"},
    {"networks", Service::network, "networks", "network", "Network", false,
     "name status shared router:external"},
    {"subnets", Service::network, "subnets", "subnet", "Subnet", false,
     "name network_id cidr ip_version"},
    {"routers", Service::network, "routers", "router", "Router", true, "name status"},
    {"extensions", Service::network, "extensions", "extension", "Extension"},
    {"images", Service::image, "images", "", "Image"},
    {"volumes", Service::volume, "volumes", "volume", "Volume", true},
    {"types", Service::volume, "volume_types", "volume_type", "Volume type"},
    {"messages", Service::volume, "messages", "message", "Message"},
    {"loadbalancers", Service::load_balancer, "loadbalancers", "loadbalancer", "Load Balancer",
     true},
    {"listeners", Service::load_balancer, "listeners", "listener", "Listener", true,
     "loadbalancer_id load_balancer_id"},
    {"pools", Service::load_balancer, "pools", "pool", "Pool", true,
     "loadbalancer_id load_balancer_id"},
    {"members", Service::load_balancer, "members", "member", "Member", true},
    {"healthmonitors", Service::load_balancer, "healthmonitors", "healthmonitor", "Health Monitor",
     true, "pool_id"},
    {"secrets", Service::key_manager, "secrets", "", "Secret"},
    {"containers", Service::key_manager, "containers", "", "Container"},
});

TimePoint saturated_sum(TimePoint time, Duration delay) {
  return delay > Duration::zero() && time > TimePoint::max() - delay ? TimePoint::max()
                                                                     : time + delay;
}

}  // namespace

const Kind* kind_named(std::string_view collection) {
  const auto found = std::ranges::find(served_kinds, collection, &Kind::name);
  return found == served_kinds.end() ? nullptr : &*found;
}

std::string numbered_id(Series series, std::size_t number) {
  return fmt::format("{}0000000-0000-4000-8000-{:012}", static_cast<int>(series), number);
}

Item::Item(json::Object body)
    : id(text_at(body, "id")), project(text_at(body, "tenant_id")), body_(std::move(body)) {}

json::Object& Item::edit() {
  shown.clear();
  return body_;
}

TimePoint Store::now() const { return event_time_ ? *event_time_ : clock_->now(); }

WallTime Store::wall_now() const {
  return clock_->wall_now() - (event_time_ ? clock_->now() - *event_time_ : Duration::zero());
}

void Store::after(Duration delay, std::function<void()> event) {
  agenda_.emplace(saturated_sum(now(), delay), std::move(event));
}

void Store::catch_up() {
  if (event_time_) return;
  while (!agenda_.empty() && agenda_.begin()->first <= clock_->now()) {
    const auto due = agenda_.extract(agenda_.begin());
    event_time_ = due.key();
    due.mapped()();
    event_time_.reset();
  }
}

Store::Items& Store::all(std::string_view collection) {
  const auto found = collections_.find(collection);
  return found != collections_.end() ? found->second : collections_[std::string(collection)];
}

Item* Store::find(std::string_view collection, std::string_view id) {
  auto& items = all(collection);
  const auto found = items.find(id);
  return found == items.end() ? nullptr : &found->second;
}

std::vector<std::string> Store::ids_where(std::string_view collection, std::string_view key,
                                          std::string_view value) {
  std::vector<std::string> ids;
  for (const auto& [id, item] : all(collection)) {
    if (item.text(key) == value) ids.push_back(id);
  }
  return ids;
}

std::size_t Store::count(std::string_view collection, std::string_view project) {
  return std::ranges::count_if(all(collection),
                               [&](const auto& entry) { return entry.second.project == project; });
}

Item& Store::put(std::string_view collection, json::Object body, std::string_view project) {
  if (!body.contains("id")) body["id"] = numbered_id(Series::item, next_number(Series::item));
  body.emplace("tenant_id", project);
  body.emplace("created_at", timestamp());
  if (const auto* kind = kind_named(collection);
      kind != nullptr && kind->service == Service::network) {
    body.emplace("project_id", std::string(text_at(body, "tenant_id")));
    body.emplace("updated_at", std::string(text_at(body, "created_at")));
    body.emplace("description", "");
    body.emplace("tags", json::Array());
    body.emplace("revision_number", 0);
  }
  return put_raw(collection, std::move(body));
}

Item& Store::put_raw(std::string_view collection, json::Object body) {
  std::string id(text_at(body, "id"));
  return all(collection).insert_or_assign(std::move(id), Item(std::move(body))).first->second;
}

void Store::apply_lag(Service service, Item& item) const {
  const auto lag = options.lag.find(service);
  if (lag == options.lag.end()) return;
  item.listed_from = saturated_sum(now(), lag->second.list);
  item.found_from = saturated_sum(now(), lag->second.lookup);
}

void Store::erase(std::string_view collection, std::string_view id) {
  auto& items = all(collection);
  if (const auto found = items.find(id); found != items.end()) items.erase(found);
}

json::Object& Store::revise(Item& item) const {
  auto& body = item.edit();
  auto& revision = body["revision_number"];
  revision = revision.is_int64() ? revision.get_int64() + 1 : 1;
  body["updated_at"] = timestamp();
  return body;
}

}  // namespace davit::testing::fake_openstack
