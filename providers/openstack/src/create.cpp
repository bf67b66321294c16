#include "create.hpp"

#include <algorithm>
#include <tuple>

#include <davit/core/detail/text.hpp>

#include "lookup.hpp"
#include "marked_ports.hpp"
#include "marks.hpp"
#include "nova_limits.hpp"
#include "options.hpp"
#include "owned.hpp"
#include "references.hpp"
#include "servers.hpp"
#include "volumes.hpp"

namespace davit::openstack {
namespace {

Result<void> check_creatable(const Client& client, const InstanceSpec& spec,
                             const OwnerMark& owner) {
  DAVIT_CHECK(owner.validate());
  DAVIT_CHECK(spec.validate());
  DAVIT_CHECK(check_nova_limits(spec));
  if (has_volumes(spec) && !client.offers(Service::volume)) {
    return fail(Code::unsupported, "{} needs Cinder, which the catalog of region '{}' lacks",
                spec.boot_volume ? "boot_volume" : "extra_volumes", client.scope().region);
  }
  return ok();
}

Task<Creation> creation_of(Client client, ServerRecord server) {
  std::vector<ServerRecord> servers;
  servers.push_back(std::move(server));
  DAVIT_CO_TRY(const auto statuses, co_await statuses_of(client, std::move(servers)));
  co_return statuses.front();
}

/// A bound port gives away a server that the list left out.
Task<Creation> creation_behind(Client client, PortRecord port, OwnerMark owner) {
  DAVIT_CO_TRY(auto server, co_await get_server(client, port.device_id));
  if (server && server->owner == owner) co_return co_await creation_of(client, *std::move(server));
  co_return fail(Code::failed_precondition,
                 "port {} bears the owner's mark, but is bound to {}, which is no server of that "
                 "owner; detach or delete the port",
                 port.id, port.device_id);
}

Call server_create_call(const InstanceSpec& spec, const OwnerMark& owner, json::Object server,
                        const std::vector<std::string>& port_ids, json::Array mappings) {
  server["name"] = spec.name;
  server["flavorRef"] = spec.machine_type;
  server["imageRef"] = spec.boot_volume ? "" : spec.image;
  if (!spec.zone.empty()) server["availability_zone"] = spec.zone;
  if (!spec.key_pair.empty()) server["key_name"] = spec.key_pair;
  if (!spec.user_data.empty()) {
    server["user_data"] = davit::detail::base64_encode(spec.user_data.reveal());
  }
  if (!mappings.empty()) server["block_device_mapping_v2"] = std::move(mappings);

  json::Array networks;
  for (const auto& id : port_ids) networks.emplace_back(json::Object()).as_object()["port"] = id;
  server["networks"] = std::move(networks);

  auto metadata = mark_as_metadata(owner);
  for (const auto& [key, value] : spec.metadata) metadata.emplace(key, value);
  server["metadata"] = std::move(metadata);

  Call call{.path = {"servers"}};
  call.body["server"] = std::move(server);
  if (!spec.placement_group.empty()) {
    call.body["os:scheduler_hints"].emplace_object()["group"] = spec.placement_group;
  }
  return call;
}

/// Never fails over a failed read: the caller must learn the id of what now exists.
Task<Creation> creation_of_new(Client client, std::string id, InstanceSpec spec, OwnerMark owner) {
  const auto reply = co_await get_server(client, id);
  if (auto server = reply.value_or(std::nullopt)) {
    // Nova's reply to a create shows no metadata, so the mark is checked here.
    if (!server->partial && server->owner != owner) {
      client.doubt_outcome();  // It exists until Nova has carried out the deletion.
      DAVIT_CO_CHECK(co_await discard_unmarked(
          client, {.kind = ResourceKind::instance, .id = id, .owner = owner}));
    }
    auto creation = co_await creation_of(client, *std::move(server));
    if (creation) co_return creation;
  }
  InstanceStatus::Fields accepted{.identifier = identify_server(client, std::move(id)),
                                  .name = std::move(spec.name),
                                  .state = InstanceState::pending,
                                  .native_state = "BUILD",
                                  .machine_type = std::move(spec.machine_type),
                                  .zone = std::move(spec.zone),
                                  .owner = std::move(owner)};
  auto status = InstanceStatus::make(std::move(accepted));
  if (status) co_return *std::move(status);
  client.doubt_outcome();
  co_return fail(Code::bad_reply, "Nova accepted a server: {}", status.error().message);
}

Task<Creation> make_parts(Client client, InstanceSpec spec, InstanceSpec resolved, OwnerMark owner,
                          CreateOptions options, std::vector<MarkedPort> ports) {
  DAVIT_CO_TRY(const auto port_ids,
               co_await ensure_ports(client, resolved, owner, options.port, std::move(ports)));
  DAVIT_CO_TRY(auto volumes, co_await ensure_volumes(client, resolved, owner));
  if (volumes.pending) co_return *std::move(volumes.pending);

  const auto call = server_create_call(resolved, owner, std::move(options.server), port_ids,
                                       std::move(volumes.mappings));
  DAVIT_CO_TRY(const auto made, co_await client.create(call, "server"));
  auto id = made.root()["server"]["id"].text();
  co_return co_await creation_of_new(client, std::move(id), std::move(spec), std::move(owner));
}

/// Some mistakes, such as a flavor too small for the image, show only when the cloud refuses a
/// later part. What cannot be deleted now bears the mark, and goes with its owner.
Task<void> undo_parts(Client client, OwnerMark owner) {
  DAVIT_CO_TRY(const auto parts, co_await list_owned_resources(client, only(owner)));
  for (const auto& part : parts) {
    if (part.kind == ResourceKind::floating_ip || !part.attached_to.empty()) continue;
    std::ignore = co_await delete_resource(client, part.kind, part.id);
  }
  co_return ok();
}

Task<Creation> advance(Client client, InstanceSpec spec, OwnerMark owner) {
  DAVIT_CO_CHECK(co_await discard_earlier_unmarked(client, owner));
  DAVIT_CO_TRY(const int microversion, co_await client.microversion());
  DAVIT_CO_TRY(auto options, read_options(spec, microversion));

  DAVIT_CO_TRY(auto servers, co_await list_marked_servers(client, owner));
  if (!servers.empty()) {
    const auto oldest = std::ranges::min_element(
        servers, {}, [](const auto& server) { return std::tie(server.created, server.id); });
    co_return co_await creation_of(client, std::move(*oldest));
  }
  DAVIT_CO_TRY(auto ports, co_await list_marked_ports(client, owner));
  for (const auto& marked : ports) {
    const auto& port = marked.record;
    if (!port.device_id.empty()) co_return co_await creation_behind(client, port, owner);
  }

  DAVIT_CO_TRY(const auto resolved, co_await with_ids(client, spec));
  DAVIT_CO_CHECK(co_await check_named_references(client, spec));
  auto creation =
      co_await make_parts(client, spec, resolved, owner, std::move(options), std::move(ports));
  if (!creation && creation.error().code == Code::invalid_argument) {
    std::ignore = co_await undo_parts(client, owner);
  }
  co_return creation;
}

}  // namespace

Task<Creation> create_instance(Client client, InstanceSpec spec, OwnerMark owner) {
  client.conceal(spec.user_data);
  DAVIT_CO_CHECK(check_creatable(client, spec, owner));
  auto creation = co_await advance(client, std::move(spec), owner);
  // Cinder deletes no volume while it builds. The caller must stay until an unmarked one can go.
  if (!creation && creation.error().code == Code::failed_precondition &&
      std::ranges::count(client.unmarked(), owner, &OwnedResource::owner) > 0) {
    co_return Pending{creation.error().message};
  }
  co_return creation;
}

}  // namespace davit::openstack
