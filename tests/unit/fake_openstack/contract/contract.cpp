#include "contract.hpp"

#include <algorithm>
#include <ranges>
#include <stdexcept>

#include <davit/core/text.hpp>

namespace davit::testing {
namespace {

/// What a reply wraps in its first member: a resource, a list or an error.
json::View content_of(const json::Document& reply) {
  const auto members = reply.root().members();
  return members.empty() ? json::View() : members.front().second;
}

}  // namespace

std::string OpenStackContract::Reply::outcome() const {
  const auto error = content_of(document);
  if (status < 400 || !error["message"].exists()) return std::to_string(status);
  return fmt::format("{} {}", status,
                     error["type"].as_string().value_or(document.root().members().front().first));
}

OpenStackContract::OpenStackContract() {
  const auto login = log_in(cloud_.password);
  headers.set("X-Auth-Token", std::string(login.headers.get("X-Subject-Token").value_or("")));
  for (const auto service : login["token"]["catalog"].items()) {
    for (const auto endpoint : service["endpoints"].items()) {
      if (endpoint["interface"].text() != "public") continue;
      endpoints_[service["type"].text()] = endpoint["url"].text();
    }
  }
  values["project"] = login["token"]["project"]["id"].text();
  values["unique"] = "contract-" + cloud_.loop->context().random->uuid().substr(0, 8);
  values["nothing"] = "00000000-0000-4000-8000-000000000000";
  const auto id_named = [&](std::string_view path, std::string_view key, std::string_view name) {
    const auto reply = get(path);
    for (const auto item : reply[key].items()) {
      if (item["name"].text() == name) return item["id"].text();
    }
    throw std::runtime_error(fmt::format("{} has no '{}'", path, name));
  };
  values["flavor"] = id_named("compute/flavors", "flavors", "m1.tiny");
  values["image"] = id_named("image/v2/images?name=tiny", "images", "tiny");
  values["network"] = id_named("network/v2.0/networks?name=private", "networks", "private");
  values["pool"] = id_named("network/v2.0/networks?router:external=true", "networks", "public");
}

void OpenStackContract::TearDown() {
  for (const auto& path : std::views::reverse(made_)) {
    // What a server uses cannot go before it has.
    if (send("DELETE", path).status < 300 && path.starts_with("compute")) await(path, "");
  }
}

std::string OpenStackContract::expand(std::string_view text) const {
  std::string expanded(text);
  // Backwards, so that "$port2" is not read as "$port" and "2".
  for (const auto& [name, value] : std::views::reverse(values)) {
    expanded = text::replace_all(expanded, "$" + name, value);
  }
  return expanded;
}

OpenStackContract::Reply OpenStackContract::exchange(std::string_view method, std::string url,
                                                     std::string body) {
  http::Request request{std::string(method), std::move(url), headers, std::move(body)};
  request.headers.set("Accept", "application/json");
  if (!request.body.empty()) request.headers.set("Content-Type", "application/json");
  const auto response = cloud_.loop->run(cloud_.transport->send(std::move(request)));
  if (!response) throw std::runtime_error(response.error().message);
  return {response->status, response->headers,
          json::Document::parse(response->body).value_or(json::Document())};
}

OpenStackContract::Reply OpenStackContract::log_in(std::string_view password) {
  constexpr std::string_view demo = R"("name":"demo","domain":{"id":"default"})";
  return exchange("POST", cloud_.auth_url + "/auth/tokens",
                  fmt::format(R"({{"auth":{{"scope":{{"project":{{{0}}}}},"identity":{{"methods":)"
                              R"(["password"],"password":{{"user":{{{0},"password":{1}}}}}}}}}}})",
                              demo, json::write(json::Value(password))));
}

OpenStackContract::Reply OpenStackContract::send(std::string_view method, std::string_view path,
                                                 std::string_view body) {
  if (path.starts_with("http")) return exchange(method, std::string(path), expand(body));
  const auto slash = path.find('/');
  const auto& endpoint = endpoints_.at(std::string(path.substr(0, slash)));
  return exchange(method, endpoint + expand(path.substr(slash)), expand(body));
}

OpenStackContract::Reply OpenStackContract::create(const std::string& name, std::string_view path,
                                                   std::string_view body) {
  auto reply = send("POST", path, body);
  if (reply.status >= 300) {
    throw std::runtime_error(name + ": " + json::write(reply.document.root().to_value()));
  }
  values[name] = content_of(reply.document)["id"].text();
  made_.push_back(fmt::format("{}/{}", path, values[name]));
  return reply;
}

std::vector<std::string> OpenStackContract::listed(std::string_view path) {
  const auto reply = get(path);
  if (reply.status != 200) return {reply.outcome()};
  std::vector<std::string> names;
  for (const auto& [key, items] : reply.document.root().members()) {
    if (key.ends_with("_links")) continue;
    for (const auto item : items.items()) names.push_back(show(item, {"id"}).substr(1));
  }
  std::ranges::sort(names);
  return names;
}

std::string OpenStackContract::show(json::View resource,
                                    const std::vector<std::string>& keys) const {
  std::vector<std::string> members;
  members.reserve(keys.size());
  for (const auto& key : keys) {
    const auto member = resource[key];
    members.push_back(member.as_string() ? member.text() : json::write(member.to_value()));
  }
  auto text = text::join(members, " ");
  for (const auto& [name, value] : values) {
    if (name != "flavor") text = text::replace_all(text, value, "$" + name);
  }
  return text;
}

std::string OpenStackContract::shown(std::string_view path, const std::vector<std::string>& keys) {
  const auto reply = get(path);
  return reply.status == 200 ? show(content_of(reply.document), keys) : reply.outcome();
}

void OpenStackContract::await(std::string_view path, std::string_view status,
                              const std::string& key) {
  auto& clock = cloud_.loop->clock();
  const auto deadline = clock.after(std::chrono::minutes(1));
  for (auto seen = shown(path, {key}); !seen.starts_with(status.empty() ? "404" : status);
       seen = shown(path, {key})) {
    if (clock.now() > deadline) throw std::runtime_error(fmt::format("{} is {}", path, seen));
    std::ignore = cloud_.loop->run(clock.sleep_for(std::chrono::milliseconds(250)));
  }
}

}  // namespace davit::testing
