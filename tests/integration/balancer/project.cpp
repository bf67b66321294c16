#include "project.hpp"

#include <algorithm>
#include <iostream>
#include <stdexcept>

#include <support/json.hpp>

#include <davit/core/text.hpp>

namespace davit::testing {

std::string text_at(const json::Value& object, std::string_view key) {
  const auto& member = object.at(key);
  return member.is_null() ? "" : std::string(member.as_string());
}

bool eventually(EventLoop& loop, const std::function<bool()>& condition) {
  const auto deadline = loop.clock().after(std::chrono::minutes(8));
  while (!condition()) {
    if (loop.clock().now() > deadline) return false;
    loop.run(loop.clock().sleep_for(std::chrono::milliseconds(500))).value();
  }
  return true;
}

Project::Project(EventLoop& loop) : loop_(&loop), bed_(loop) {
  original_ = expected_ = inventory();
}

Project::~Project() {
  try {
    restore();
  } catch (const std::exception& error) {
    std::cerr << "the project is left unclean: " << error.what() << '\n';
  }
}

std::string Project::seeded(std::string_view collection, std::string_view name) const {
  return bed_.seed()[collection][name].text();
}

json::Value Project::send(std::string_view method, std::string_view path, std::string_view body) {
  const bool in_octavia = std::ranges::any_of(
      text::split("loadbalancers listeners pools healthmonitors", ' '),
      [&](std::string_view collection) { return path.starts_with(collection); });
  const auto reply = bed_.request(method, in_octavia ? "load-balancer" : "network",
                                  fmt::format("{}/{}", in_octavia ? "/v2/lbaas" : "/v2.0", path),
                                  parse_object(body));
  if (!reply && reply.error().code == Code::not_found && method != "POST") return nullptr;
  if (!reply) throw std::runtime_error(reply.error().message);
  const auto members = reply->root().members();
  return members.empty() ? json::Value() : members.front().second.to_value();
}

json::Value Project::create(std::string_view collection, const json::Object& members) {
  json::Object body;
  body[text::replace_all(collection.substr(0, collection.size() - 1), "-", "_")] = members;
  if (collection == "networks" || collection == "routers") {
    const auto id = bed_.create("network", fmt::format("/v2.0/{}", collection), body).value();
    return get(fmt::format("{}/{}", collection, id));
  }
  auto made = send("POST", collection, json::write(body));
  // A subnet goes with its network.
  if (collection != "subnets")
    expected_.insert(fmt::format("{}/{}", collection, text_at(made, "id")));
  if (collection == "loadbalancers") expected_.insert("ports/" + text_at(made, "vip_port_id"));
  return made;
}

json::Value Project::create_server_port(std::string_view subnet, std::string_view address) {
  json::Object fixed{{"subnet_id", subnet}};
  if (!address.empty()) fixed["ip_address"] = address;
  return create("ports",
                {{"network_id", text_at(get(fmt::format("subnets/{}", subnet)), "network_id")},
                 {"fixed_ips", json::Array(1, fixed)},
                 {"device_id", loop_->context().random->uuid()},
                 {"device_owner", "compute:az1"}});
}

std::string Project::create_subnet(std::string_view first_three_bytes, bool routed) {
  const auto address = [&](int last) { return fmt::format("{}.{}", first_three_bytes, last); };
  const auto network = create("networks", {{"name", bed_.unique_name("network")}});
  const json::Object pool{{"start", address(100)}, {"end", address(200)}};
  auto id = text_at(create("subnets", {{"network_id", text_at(network, "id")},
                                       {"ip_version", 4},
                                       {"cidr", address(0) + "/24"},
                                       {"allocation_pools", json::Array(1, pool)}}),
                    "id");
  if (!routed) return id;
  send("PUT", fmt::format("routers/{}/add_router_interface", bed_.seed()["router"].text()),
       fmt::format(R"({{"subnet_id":"{}"}})", id));
  routed_subnets_.push_back(id);
  return id;
}

void Project::hand_over(std::string_view collection, std::string_view id) {
  expected_.erase(fmt::format("{}/{}", collection, id));
}

std::set<std::string> Project::inventory() {
  std::set<std::string> paths;
  for (const auto* collection : {"loadbalancers", "floatingips", "ports", "security-groups"}) {
    for (const auto& item : list(collection)) {
      const auto* owner = item.as_object().if_contains("device_owner");
      if (owner != nullptr && *owner == "network:router_interface") continue;
      paths.insert(fmt::format("{}/{}", collection, text_at(item, "id")));
    }
  }
  return paths;
}

std::vector<std::string> Project::changes() {
  const auto now = inventory();
  std::vector<std::string> changes;
  for (const auto& path : now) {
    if (!expected_.contains(path)) changes.push_back("new " + path);
  }
  for (const auto& path : expected_) {
    if (!now.contains(path)) changes.push_back("gone " + path);
  }
  return changes;
}

void Project::restore() {
  // In the order of their names, nothing comes before what uses it.
  for (const auto& path : inventory()) {
    if (original_.contains(path)) continue;
    if (!path.starts_with("loadbalancers")) {
      send("DELETE", path);
      continue;
    }
    const auto is_gone = [&] {
      const auto balancer = get(path);
      if (!balancer.is_null() && !text_at(balancer, "provisioning_status").starts_with("PENDING")) {
        send("DELETE", path + "?cascade=true");
      }
      return balancer.is_null();
    };
    if (!eventually(*loop_, is_gone)) throw std::runtime_error(path + " stays");
  }
  for (const auto& subnet : routed_subnets_) {
    send("PUT", fmt::format("routers/{}/remove_router_interface", bed_.seed()["router"].text()),
         fmt::format(R"({{"subnet_id":"{}"}})", subnet));
  }
}

}  // namespace davit::testing
