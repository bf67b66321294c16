#include "nova.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include <regex.h>

#include <davit/core/text.hpp>

#include "boot_request.hpp"
#include "servers.hpp"

namespace davit::testing::fake_openstack {
namespace {

json::Object embedded_flavor(Store& store, std::string_view id) {
  const auto* flavor = store.find("flavors", id);
  return {{"vcpus", 2},
          {"ram", 2048},
          {"disk", 20},
          {"ephemeral", 0},
          {"swap", 0},
          {"original_name", flavor != nullptr ? flavor->text("name") : id},
          {"extra_specs", json::Object()}};
}

const std::string& show_server(const Exchange& exchange, Item& server) {
  const int version = exchange.microversion;
  if (!server.shown.empty() && server.shown_microversion == version) return server.shown;
  auto body = server.body();
  body.emplace("tags", json::Array());
  for (const auto& [member, since] :
       {std::pair("locked", 9), std::pair("description", 19), std::pair("tags", 26),
        std::pair("trusted_image_certificates", 63), std::pair("locked_reason", 73)}) {
    if (version < since) body.erase(member);
  }
  const auto flavor = text_at(object_at(server.body(), "flavor"), "id");
  if (version >= 47 && !flavor.empty()) body["flavor"] = embedded_flavor(exchange.store, flavor);
  server.shown_microversion = version;
  return server.shown = json::write(std::move(body));
}

Response reply_with_server(const Exchange& exchange, Item& server) {
  return reply_with_text(200, fmt::format(R"({{"server":{}}})", show_server(exchange, server)));
}

/// Nova's name filter on MySQL: unanchored, blind to case, and with "|" escaped. Empty if
/// `pattern` is no regular expression.
Filter name_filter(std::string_view pattern) {
  if (pattern.empty()) return [](const Item& /*server*/) { return true; };
  auto compiled = std::make_unique<regex_t>();
  const auto escaped = text::replace_all(pattern, "|", "\\|");
  if (regcomp(compiled.get(), escaped.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
    return {};
  const std::shared_ptr<regex_t> regex(compiled.release(), [](regex_t* used) {
    regfree(used);
    delete used;
  });
  return [regex](const Item& server) {
    return regexec(regex.get(), std::string(server.text("name")).c_str(), 0, nullptr, 0) == 0;
  };
}

Response list_servers(const Exchange& exchange, const Kind& kind, std::size_t& listed) {
  constexpr std::string_view other_parameters =
      "name status limit marker sort_key sort_dir all_tenants deleted uuid image flavor ip ip6 "
      "changes-since changes-before reservation_id locked availability_zone project_id tenant_id";
  http::Query by_tags;
  for (const auto& parameter : exchange.url.query) {
    if (has_word(tag_filters, parameter.first)) {
      if (exchange.microversion >= 26) by_tags.push_back(parameter);
    } else if (exchange.microversion >= 75 && !has_word(other_parameters, parameter.first)) {
      return refuse(400,
                    fmt::format("'{}' does not match any of the regexes: '^_'", parameter.first));
    }
  }
  const auto by_name = name_filter(exchange.url.parameter("name"));
  if (!by_name) return refuse(400, "Invalid input for query parameters name: not a 'regex'");
  const auto status = text::to_upper(exchange.url.parameter("status"));
  const auto changes_since = exchange.url.parameter("changes-since");
  const auto since = parse_timestamp(changes_since);
  if (!changes_since.empty() && !since) {
    return refuse(400, "Invalid input for query parameters changes-since.");
  }
  const auto has_tags = filter_by_members(by_tags);
  const auto passes = [&](const Item& server) {
    return (status.empty() || server.text("status") == status) && by_name(server) &&
           has_tags(server) && (!since || parse_timestamp(server.text("updated")) >= since);
  };
  const auto render = [&](Item& server) -> std::string {
    if (exchange.path.size() > 1) return show_server(exchange, server);
    return json::write(json::Object{{"id", server.id},
                                    {"name", server.text("name")},
                                    {"links", array_at(server.body(), "links")}});
  };
  return list_page(exchange, kind, passes, render, &listed);
}

Response wrong_state(const Item& server, std::string_view action) {
  const auto task = server.text("OS-EXT-STS:task_state");
  return refuse(409, fmt::format("Cannot '{}' instance {} while it is in {}", action, server.id,
                                 task.empty() ? "vm_state " + vm_state_of(server.text("status"))
                                              : fmt::format("task_state {}", task)));
}

struct ServerAction {
  std::string_view name;
  /// The statuses that allow it, and the one that it leads to at once.
  std::string_view from;
  std::string_view to;
};

constexpr auto server_actions = std::to_array<ServerAction>({
    {"os-start", "SHUTOFF", "ACTIVE"},
    {"os-stop", "ACTIVE ERROR", "SHUTOFF"},
    {"pause", "ACTIVE", "PAUSED"},
    {"unpause", "PAUSED", "ACTIVE"},
    {"suspend", "ACTIVE", "SUSPENDED"},
    {"resume", "SUSPENDED", "ACTIVE"},
    {"shelve", "ACTIVE SHUTOFF PAUSED SUSPENDED", "SHELVED_OFFLOADED"},
    {"unshelve", "SHELVED SHELVED_OFFLOADED", "ACTIVE"},
    {"reboot", "ACTIVE", "ACTIVE"},
});

Response act_on_server(const Exchange& exchange, Item& server) {
  const auto members = exchange.body.members();
  const auto name = members.empty() ? std::string_view() : members.front().first;
  const auto status = server.text("status");
  if (name == "os-getConsoleOutput") {
    if (has_word("BUILD SHELVED_OFFLOADED", status)) {
      return refuse(409, fmt::format("Instance {} is not ready", server.id));
    }
    return reply_with(200, "output", json::Value(exchange.store.options.console_output));
  }
  const auto* action = std::ranges::find(server_actions, name, &ServerAction::name);
  if (action == server_actions.end()) {
    return refuse(400, fmt::format("There is no such action: {}", name));
  }
  const auto type = exchange.body["reboot"]["type"].text();
  if (name == "reboot" && !has_word("SOFT HARD", text::to_upper(type))) {
    return refuse(400, "Invalid input for field/attribute type.");
  }
  const auto from =
      text::to_upper(type) == "HARD" ? "ACTIVE SHUTOFF PAUSED SUSPENDED ERROR" : action->from;
  if (!has_word(from, status) || !server.text("OS-EXT-STS:task_state").empty()) {
    return wrong_state(server, name.substr(name.starts_with("os-") ? 3 : 0));
  }
  set_server_status(exchange.store, server, action->to);
  return {.status = 202};
}

bool is_at_rest(const Item& server) {
  return has_word("ACTIVE SHUTOFF PAUSED SUSPENDED", server.text("status"));
}

Response serve_tags(const Exchange& exchange, Item& server) {
  auto tags = array_at(server.body(), "tags");
  const auto tag = exchange.path.size() > 3 ? exchange.path[3] : "";
  const bool had = has_text(tags, tag);
  if (!exchange.is("GET") && !is_at_rest(server)) return wrong_state(server, "update tag");
  if (!tag.empty() && !had && !exchange.is("PUT")) {
    return refuse(404, fmt::format("Instance {} has no tag '{}'", server.id, tag));
  }
  if (exchange.is("DELETE")) {
    auto& kept = server.edit()["tags"].emplace_array();
    for (const auto& one : tags) {
      if (!tag.empty() && text_of(one) != tag) kept.push_back(one);
    }
    return {.status = 204};
  }
  if (exchange.is("PUT")) {
    if (!had) tags.emplace_back(tag);
    auto wanted = tag.empty() ? exchange.body["tags"].to_value() : json::Value(tags);
    if (auto refusal = check_tags(wanted)) return *std::move(refusal);
    server.edit()["tags"] = std::move(wanted);
  }
  if (!tag.empty()) return {.status = had ? 204 : 201};
  return reply_with(200, "tags", array_at(server.body(), "tags"));
}

Response serve_metadata(const Exchange& exchange, Item& server) {
  if (!exchange.is("GET") && !is_at_rest(server)) return wrong_state(server, "update metadata");
  auto metadata = exchange.is("PUT") ? json::Object() : object_at(server.body(), "metadata");
  if (exchange.path.size() > 3) {
    if (!exchange.is("DELETE")) return no_such_path();
    if (metadata.erase(exchange.path[3]) == 0) return refuse(404, "Metadata item was not found");
  }
  if (auto refusal = check_metadata(exchange.body["metadata"])) return *std::move(refusal);
  for (const auto& [key, value] : exchange.body["metadata"].members()) metadata[key] = value.text();
  server.edit()["metadata"] = metadata;
  if (exchange.is("DELETE")) return {.status = 204};
  return reply_with(200, "metadata", std::move(metadata));
}

Response serve_servers(const Exchange& exchange, const Kind& kind, std::size_t& listed) {
  if (exchange.names_collection()) {
    if (exchange.is("GET")) return list_servers(exchange, kind, listed);
    return exchange.is("POST") ? create_server(exchange) : no_such_path();
  }
  auto* server = exchange.subject(kind);
  if (server == nullptr) return not_found(kind, exchange.path[1]);
  if (exchange.path.size() > 2) {
    const auto& part = exchange.path[2];
    if (part == "action" && exchange.is("POST")) return act_on_server(exchange, *server);
    if (part == "tags" && exchange.microversion >= 26) return serve_tags(exchange, *server);
    return part == "metadata" ? serve_metadata(exchange, *server) : no_such_path();
  }
  if (exchange.is("DELETE")) {
    begin_deleting_server(exchange.store, *server);
    return {.status = 204};
  }
  if (exchange.is("PUT")) {
    copy_members(exchange.body["server"], {"name", "description"}, server->edit());
  }
  return exchange.is("POST") ? no_such_path() : reply_with_server(exchange, *server);
}

Response show_limits(const Exchange& exchange) {
  const auto& quotas = exchange.store.options.quotas;
  json::Object absolute{{"totalInstancesUsed", exchange.store.count("servers", exchange.project)},
                        {"maxTotalInstances", -1}};
  if (!exchange.store.options.reports_usage) absolute["totalInstancesUsed"] = 0;
  if (quotas.contains("servers")) absolute["maxTotalInstances"] = quotas.at("servers");
  return reply_with(200, "limits", json::Object{{"rate", json::Array()}, {"absolute", absolute}});
}

/// Zero if it is malformed.
int requested_microversion(const Exchange& exchange) {
  const auto& headers = exchange.request.headers;
  auto version = headers.get("OpenStack-API-Version").value_or("");
  version = version.starts_with("compute ")
                ? version.substr(version.find(' ') + 1)
                : headers.get("X-OpenStack-Nova-API-Version").value_or("2.1");
  if (version == "latest") return exchange.store.options.microversion;
  if (!version.starts_with("2.") || version.size() > 8) return 0;
  return static_cast<int>(std::strtol(std::string(version.substr(2)).c_str(), nullptr, 10));
}

Response route_in_nova(const Exchange& exchange, const Kind* kind, std::size_t& listed) {
  if (const int newest = exchange.store.options.microversion; exchange.microversion > newest) {
    return refuse(406, fmt::format("Version 2.{} is not supported by the API. Minimum is 2.1 and "
                                   "maximum is 2.{}.",
                                   exchange.microversion, newest));
  }
  if (exchange.path.front() == "limits") return show_limits(exchange);
  if (kind == nullptr) return no_such_path();
  if (kind->name == "servers") return serve_servers(exchange, *kind, listed);
  if (kind->name == "flavors" && exchange.path.back() == "os-extra_specs") {
    return reply_with(200, "extra_specs", json::Object());
  }
  return read_collection(exchange, *kind);
}

}  // namespace

Response serve_nova(Exchange exchange, const Kind* kind, std::size_t& listed_servers) {
  exchange.microversion = requested_microversion(exchange);
  if (exchange.microversion < 1) {
    return refuse(400, "API Version String is of invalid format. Must be MajorNum.MinorNum.");
  }
  auto response = route_in_nova(exchange, kind, listed_servers);
  response.headers.set("OpenStack-API-Version", fmt::format("compute 2.{}", exchange.microversion));
  return response;
}

}  // namespace davit::testing::fake_openstack
