#include <algorithm>

#include "bodies.hpp"
#include "state.hpp"

namespace davit::testing {
namespace standin {
namespace {

using ResourceAnswer = FakeOpenStack::State::Answer;

ResourceAnswer reply_holding(int status, std::string_view key, json::Value value) {
  json::Object body;
  body[key] = std::move(value);
  return reply_with(status, json::write(body));
}

/// A filter on a member that the item lacks is ignored, as Cinder does.
bool passes_query(const json::Object& item, const http::Query& query) {
  return std::ranges::all_of(query, [&](const auto& parameter) {
    const auto* member = item.if_contains(parameter.first);
    if (member == nullptr || !member->is_string()) return true;
    return std::ranges::count(query,
                              std::pair(parameter.first, member_text(item, parameter.first))) > 0;
  });
}

/// One request to "<collection>", "<collection>/<id>" or "servers/<id>/action".
struct ResourceVisit {
  FakeOpenStack::State& state;
  const std::string& project;
  std::string collection;
  std::string id;
  json::Object sent;

  [[nodiscard]] std::string singular() const { return collection.substr(0, collection.size() - 1); }

  [[nodiscard]] ResourceAnswer missing() const {
    if (collection == "servers") {
      return refuse(404, "itemNotFound", fmt::format("Instance {} could not be found.", id));
    }
    return refuse(404, "itemNotFound", fmt::format("{} {} could not be found.", singular(), id));
  }

  [[nodiscard]] auto find_port(const std::string& port_id) const {
    return std::ranges::find_if(
        state.ports, [&](const auto& entry) { return member_text(entry.second, "id") == port_id; });
  }

  void bind_port(json::Object port, const std::string& server) const {
    state.ports.erase(find_port(member_text(port, "id")));
    port["device_id"] = server;
    port["device_owner"] = server.empty() ? "" : "compute:az1";
    port["status"] = server.empty() ? "DOWN" : "ACTIVE";
    state.ports.emplace(server, std::move(port));
  }

  [[nodiscard]] ResourceAnswer list(const http::Query& query) const {
    json::Array items;
    for (const auto& [key, item] : state.collections[collection]) {
      if (passes_query(item, query)) items.push_back(item);
    }
    auto key = collection.starts_with("os-") ? collection.substr(3) : collection;
    std::ranges::replace(key, '-', '_');
    if (collection == "types") key = "volume_types";
    if (collection == "os-availability-zone") key = "availabilityZoneInfo";
    return reply_holding(200, key, std::move(items));
  }

  [[nodiscard]] ResourceAnswer create() const {
    auto item = state.stamped(sent.at(singular()).as_object(), project);
    if (collection == "ports") {
      item.emplace("fixed_ips", json::Array(1, json::Object()));
      item["fixed_ips"].at(0).as_object().emplace("ip_address",
                                                  numbered_ip(100'000 + state.items_added));
      item["mac_address"] = numbered_mac(100'000 + state.items_added);
      state.ports.emplace("", item);
      return reply_holding(201, "port", item);
    }
    if (collection == "volumes") item["status"] = "creating";
    if (collection == "floatingips") {
      item["floating_ip_address"] = fmt::format("203.0.113.{}", state.items_added % 250);
    }
    state.collections[collection][member_text(item, "id")] = item;
    return reply_holding(201, singular(), item);
  }

  [[nodiscard]] ResourceAnswer boot() const {
    auto asked = sent.at("server").as_object();
    auto server = server_body(++state.servers_added, member_text(asked, "name"), project);
    const auto server_id = member_text(server, "id");
    server["metadata"] = asked["metadata"];
    server["created"] = format_timestamp(state.context.clock->wall_now());
    server["flavor"].as_object()["id"] = asked["flavorRef"];
    server["addresses"].emplace_object();
    for (const auto& network : asked["networks"].as_array()) {
      const auto port = find_port(member_text(network.as_object(), "port"));
      if (port == state.ports.end() || !port->first.empty()) {
        return refuse(409, "conflictingRequest", "The port is missing or still in use.");
      }
      bind_port(port->second, server_id);
    }
    asked.emplace("block_device_mapping_v2", json::Array());
    for (const auto& mapping : asked["block_device_mapping_v2"].as_array()) {
      if (mapping.at("source_type") != "volume") continue;
      auto& volume = state.collections["volumes"].at(member_text(mapping.as_object(), "uuid"));
      if (volume["status"] != "available") return refuse(400, "badRequest", "Invalid volume.");
      volume["status"] = "in-use";
      volume["attachments"].emplace_array().push_back(json::Object{{"server_id", server_id}});
    }
    return reply_holding(202, "server", json::Object{{"id", state.keep_server(std::move(server))}});
  }

  [[nodiscard]] ResourceAnswer change_server(const std::string& method) const {
    const auto found = state.servers.find(id);
    if (found == state.servers.end()) return missing();
    if (method == "POST") {
      auto server = found->second.body;
      server["status"] = sent.contains("os-start") ? "ACTIVE" : "SHUTOFF";
      state.keep_server(std::move(server));
      return reply_with(202, "");
    }
    state.servers.erase(found);
    while (state.ports.contains(id)) bind_port(state.ports.find(id)->second, "");
    std::erase_if(state.collections["volumes"], [&](const auto& entry) {
      const auto* attachments = entry.second.if_contains("attachments");
      return attachments != nullptr && attachments->at(0).at("server_id") == id.c_str();
    });
    return reply_with(204, "");
  }

  [[nodiscard]] ResourceAnswer visit_port(const std::string& method) const {
    const auto found = find_port(id);
    if (found == state.ports.end()) return missing();
    if (method == "GET") return reply_holding(200, "port", found->second);
    state.ports.erase(found);
    for (auto& [key, address] : state.collections["floatingips"]) {
      if (member_text(address, "port_id") == id) address["port_id"] = nullptr;
    }
    return reply_with(204, "");
  }

  [[nodiscard]] ResourceAnswer visit_item(const std::string& method) const {
    auto& items = state.collections[collection];
    if (!items.contains(id)) return missing();
    auto& item = items[id];
    if (method == "PUT") {
      for (const auto& member : sent.at(singular()).as_object())
        item[member.key()] = member.value();
    }
    if (method != "DELETE") return reply_holding(200, singular(), item);
    if (const auto status = member_text(item, "status");
        status == "in-use" || status == "creating") {
      return refuse(400, "badRequest", "Invalid volume: Volume status must be available or error.");
    }
    items.erase(id);
    return reply_with(204, "");
  }
};

void finish_volumes(FakeOpenStack::State& state) {
  const auto begun_by = state.context.clock->wall_now() - state.options.volume_build_time;
  for (auto& [id, volume] : state.collections["volumes"]) {
    if (volume["status"] == "creating" &&
        parse_timestamp(member_text(volume, "created_at")) <= begun_by) {
      volume["status"] = "available";
    }
  }
}

}  // namespace
}  // namespace standin

json::Object FakeOpenStack::State::stamped(json::Object item, const std::string& project) {
  item.emplace("id", standin::numbered_id(4, ++items_added));
  item.emplace("tenant_id", project);
  item.emplace("created_at", format_timestamp(context.clock->wall_now()));
  return item;
}

FakeOpenStack::State::Answer FakeOpenStack::State::answer_for_resources(
    const http::Request& request, const http::Url& url, const std::string& project) {
  // After the service and its version, and for Cinder the project.
  const std::size_t first = !url.segments.empty() && url.segments[0] == "volume" ? 3 : 2;
  if (url.segments.size() <= first) {
    return standin::reply_with(404, R"({"message":"No such path.","code":"404 Not Found"})");
  }
  standin::ResourceVisit visit{*this, project, url.segments[first]};
  if (url.segments.size() > first + 1) visit.id = url.segments[first + 1];
  if (const auto body = json::Document::parse(request.body); body && body->root().is_object()) {
    visit.sent = body->root().to_value().as_object();
  }
  standin::finish_volumes(*this);

  if (visit.collection == "servers" && request.method != "GET") {
    return visit.id.empty() ? visit.boot() : visit.change_server(request.method);
  }
  if (visit.id.empty() || visit.id == "detail") {
    return request.method == "POST" ? visit.create() : visit.list(url.query);
  }
  return visit.collection == "ports" ? visit.visit_port(request.method)
                                     : visit.visit_item(request.method);
}

}  // namespace davit::testing
