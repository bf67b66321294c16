#include "servers.hpp"

#include <davit/cloud/removal_checks.hpp>
#include <davit/core/text.hpp>

#include "owned.hpp"

namespace davit::openstack {
namespace {

/// Whether it is in that state, or on its way there.
bool is_powered(const ServerRecord& server, bool on) {
  const auto& task = server.task_state;
  if (task == "powering-off") return !on;
  if (task == "suspending" || task == "pausing" || task.starts_with("shelving")) return false;
  if (is_among({"powering-on", "resuming", "unpausing", "unshelving"}, task) ||
      server.status.ends_with("REBOOT") ||
      (server.status.starts_with("SHELVED") && task == "spawning")) {
    return on;
  }
  return server.status == (on ? "ACTIVE" : "SHUTOFF");
}

std::string_view action_that_starts(const ServerRecord& server) {
  if (server.status == "SUSPENDED") return "resume";
  if (server.status == "PAUSED") return "unpause";
  return server.status.starts_with("SHELVED") ? "unshelve" : "os-start";
}

Call action_on(const ServerRecord& server, std::string_view action, json::Value details) {
  Call call{.method = "POST", .path = {"servers", server.id, "action"}};
  call.body[action] = std::move(details);
  return call;
}

std::unexpected<Error> wrong_state(const ServerRecord& server, std::string_view novas_words) {
  return fail(Code::failed_precondition, "it is {}{}{}{}{}", server.status,
              server.task_state.empty() ? "" : " and ", server.task_state,
              novas_words.empty() ? "" : ": ", novas_words);
}

}  // namespace

InstanceIdentifier identify_server(const Client& client, std::string id) {
  return {.provider = std::string(provider_name),
          .id = std::move(id),
          .location = client.config().regional_provider_ids ? client.scope().region : "",
          .scope = client.scope()};
}

std::optional<NotMine> out_of_reach(const Client& client, const InstanceIdentifier& id) {
  const auto& region = client.scope().region;
  auto foreign = foreign_to(provider_name, client.scope(), id);
  if (foreign || id.location.empty() || id.location == region) return foreign;
  return NotMine{
      fmt::format("it is in region '{}', and the configured region is '{}'", id.location, region)};
}

std::optional<NotMine> of_another_project(const Client& client, const ServerRecord& server) {
  if (server.project.empty() || server.project == client.scope().project) return std::nullopt;
  return NotMine{fmt::format("it belongs to project {}, and the credentials are for project {}",
                             server.project, client.scope().project)};
}

Result<void> require_cell_up(const ServerRecord& server) {
  if (!server.partial) return ok();
  return fail(Code::unavailable, "cannot tell who owns server {} while its Nova cell is down",
              server.id);
}

Task<std::optional<ServerRecord>> get_server(Client client, std::string id) {
  // Nova's ids are in lower case, and not every database under it would find another spelling.
  const Call call{.path = {"servers", text::to_lower(id)}};
  DAVIT_CO_TRY(const auto reply, co_await client.fetch_if_exists(call));
  if (!reply) co_return std::nullopt;
  auto server = ServerRecord::read(reply->root()["server"]);
  if (!text::equal_ignoring_case(server.id, id) || server.status.empty()) {
    co_return fail(Code::bad_reply, "Nova's reply does not describe server '{}'", id);
  }
  co_return server;
}

Task<std::optional<ServerRecord>> get_own_server(Client client, InstanceIdentifier id) {
  auto foreign = out_of_reach(client, id);
  if (!foreign) {
    DAVIT_CO_TRY(auto server, co_await get_server(client, id.id));
    if (server) foreign = of_another_project(client, *server);
    if (!foreign) co_return server;
  }
  co_return fail(Code::not_mine, "server '{}' is not ours: {}", id.id, foreign->reason);
}

Task<ServerRecord> require_server(Client client, InstanceIdentifier id) {
  DAVIT_CO_TRY(auto server, co_await get_own_server(client, id));
  if (!server) co_return fail(Code::not_found, "there is no server '{}'", id.id);
  co_return *std::move(server);
}

Task<bool> delete_server(Client client, InstanceIdentifier id, std::optional<OwnerMark> owner) {
  DAVIT_CO_TRY(const auto server, co_await get_own_server(client, id));
  if (!server) co_return false;
  if (owner) {
    DAVIT_CO_CHECK(require_cell_up(*server));
    DAVIT_CO_CHECK(require_owned({.id = id.id, .owner = *owner}, server->owner));
  }
  // Another request would only restart the wait before Nova reclaims a soft-deleted server.
  if (server->status == "SOFT_DELETED") co_return true;
  co_return co_await delete_resource(client, ResourceKind::instance, server->id);
}

Task<void> set_power(Client client, InstanceIdentifier id, bool on) {
  DAVIT_CO_TRY(auto server, co_await require_server(client, id));
  std::string novas_words;
  if (!is_powered(server, on) && server.state() != InstanceState::pending) {
    const auto call = action_on(server, on ? action_that_starts(server) : "os-stop", nullptr);
    DAVIT_CO_TRY(const auto reply, co_await client.send(call));
    if (!reply.refusal) co_return ok();
    // Nova also answers 404 for a server that has no host yet.
    const auto& refusal = *reply.refusal;
    if (refusal.status == 409 && refusal.from_service) {
      novas_words = refusal.error.message;
    } else if (refusal.kind != "itemNotFound") {
      co_return fail(refusal.error);
    }
    // Someone else may have done it meanwhile.
    DAVIT_CO_TRY(server, co_await require_server(client, id));
  }
  co_return is_powered(server, on) ? ok() : wrong_state(server, novas_words);
}

Task<void> request_reboot(Client client, InstanceIdentifier id, RebootKind kind) {
  DAVIT_CO_TRY(const auto server, co_await require_server(client, id));
  const json::Object details{{"type", kind == RebootKind::hard ? "HARD" : "SOFT"}};
  DAVIT_CO_TRY(const auto reply, co_await client.send(action_on(server, "reboot", details)));
  if (!reply.refusal) co_return ok();
  const auto& error = reply.refusal->error;
  co_return error.code == Code::failed_precondition ? wrong_state(server, error.message)
                                                    : fail(error);
}

Task<std::string> fetch_console(Client client, InstanceIdentifier id) {
  DAVIT_CO_TRY(const auto server, co_await require_server(client, id));
  auto call = action_on(server, "os-getConsoleOutput", json::Object());
  call.read_only = true;
  DAVIT_CO_TRY(const auto reply, co_await client.fetch(std::move(call)));
  if (const auto output = reply.root()["output"].as_string()) co_return std::string(*output);
  co_return fail(Code::bad_reply, "Nova's reply holds no console output");
}

}  // namespace davit::openstack
