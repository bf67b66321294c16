#include <tuple>

#include <davit/core/text.hpp>

#include "creation.hpp"

namespace davit::openstack {
namespace {

Result<void> check_creatable(const Client& client, const InstanceSpec& spec) {
  DAVIT_CHECK(spec.validate());
  DAVIT_CHECK(check_nova_limits(spec));
  if (!volumes_of(spec).empty() && !client.offers(Service::volume)) {
    return fail(Code::unsupported, "{} needs Cinder, which the catalog of region '{}' lacks",
                spec.boot_volume ? "boot_volume" : "extra_volumes", client.scope().region);
  }
  return ok();
}

/// `spec` with the ids of its references.
Task<std::pair<InstanceSpec, CreateOptions>> resolve_spec(Client client, InstanceSpec spec) {
  DAVIT_CO_TRY(const int microversion, co_await client.microversion());
  DAVIT_CO_TRY(auto options, read_options(spec, microversion));
  DAVIT_CO_TRY(spec, co_await with_ids(client, spec));
  co_return std::pair(std::move(spec), std::move(options));
}

Task<Creation> creation_of(Client client, ServerRecord server) {
  DAVIT_CO_TRY(const auto statuses, co_await statuses_of(client, Servers(1, server)));
  co_return statuses.front();
}

json::Object server_request(const InstanceSpec& spec, const OwnerMark& owner, json::Object server) {
  server["name"] = spec.name;
  server["flavorRef"] = spec.machine_type;
  server["imageRef"] = spec.boot_volume ? "" : spec.image;
  if (!spec.zone.empty()) server["availability_zone"] = spec.zone;
  if (!spec.key_pair.empty()) server["key_name"] = spec.key_pair;
  if (!spec.user_data.empty()) server["user_data"] = text::base64_encode(spec.user_data.reveal());
  auto metadata = mark_as_metadata(owner, spec.name);
  for (const auto& [key, value] : spec.metadata) metadata.emplace(key, value);
  server["metadata"] = std::move(metadata);
  return server;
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
    server->may_be_copy = false;  // Our request made it, whatever its name is by now.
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

/// If a proxy sends the request twice, Nova refuses the second because of what the first has taken.
Task<Creation> failed_creation(Client client, Error error, InstanceSpec spec, OwnerMark owner) {
  if (is_transient(error.code) || may_have_taken_effect(error.code)) co_return fail(error);
  const auto servers = co_await list_instances(client, {.owner = owner});
  const auto taken = co_await is_any_volume_taken(client, spec, owner);
  if (!servers || !servers->empty() || taken.value_or(true)) {
    client.doubt_outcome();
    error.code = Code::unavailable;
  }
  co_return fail(error);
}

Task<Creation> make_all(Client client, InstanceSpec spec, InstanceSpec ids, CreateOptions options,
                        OwnerMark owner, std::vector<MarkedPort> ports) {
  auto server = server_request(ids, owner, std::move(options.server));
  DAVIT_CO_TRY(auto networks, co_await ensure_ports(client, ids, owner, options.port, ports));
  server["networks"] = std::move(networks);
  DAVIT_CO_TRY(const auto volumes, co_await ensure_volumes(client, ids, owner));
  const auto* mappings = std::get_if<json::Array>(&volumes);
  if (mappings == nullptr) co_return std::get<Pending>(volumes);
  if (!mappings->empty()) server["block_device_mapping_v2"] = *mappings;

  Call call{.path = {"servers"}};
  if (!ids.placement_group.empty()) {
    call.body["os:scheduler_hints"].emplace_object()["group"] = ids.placement_group;
  }
  const auto made = co_await client.create(std::move(call), std::move(server));
  if (!made) co_return co_await failed_creation(client, made.error(), spec, owner);
  co_return co_await creation_of_new(client, made->root()["server"]["id"].text(), spec, owner);
}

/// Some mistakes, such as a flavor too small for the image, show only when the cloud refuses a
/// later part. What cannot be deleted now bears the mark, and goes with its owner.
Task<void> undo_parts(Client client, OwnerMark owner, std::vector<PartName> names) {
  DAVIT_CO_TRY(const auto parts, co_await list_owned_resources(client, only(owner)));
  for (const auto& part : parts) {
    if (std::ranges::count(names, PartName{part.kind, part.name}) == 0) continue;
    std::ignore = co_await remove_owned_resource(client, part);
  }
  co_return ok();
}

Task<Creation> advance(Client client, InstanceSpec spec, OwnerMark owner) {
  DAVIT_CO_CHECK(co_await discard_earlier_unmarked(client, owner));
  DAVIT_CO_TRY(auto ports, co_await list_marked_ports(client, owner));
  DAVIT_CO_TRY(auto servers, co_await list_marked_servers(client, owner, ports, spec.name));
  if (servers.size() == 1) co_return co_await creation_of(client, std::move(servers.front()));
  // The engine chooses among them.
  if (!servers.empty()) co_return Pending{"several servers bear the owner mark"};
  // One of another name may be a user's copy.
  std::erase_if(ports, [&](const MarkedPort& port) {
    return port.record.name !=
           port_name(spec.name, static_cast<std::size_t>(port.record.position.value_or(0)));
  });
  for (const auto& port : ports) {
    if (port.record.device_id.empty()) continue;
    co_return fail(Code::failed_precondition,
                   "port {} bears the owner's mark, but is bound to {}, which is no server of that "
                   "owner; detach or delete the port",
                   port.record.id, port.record.device_id);
  }

  DAVIT_CO_TRY(auto resolved, co_await resolve_spec(client, spec));
  auto& [ids, options] = resolved;
  DAVIT_CO_TRY(const int microversion, co_await client.microversion());
  if (microversion >= tags_microversion && options.add_tag(mark_as_tag(owner))) {
    note_findable(client, owner);
  }
  auto creation = co_await make_all(client, spec, ids, options, owner, std::move(ports));
  if (!creation && creation.error().code == Code::invalid_argument) {
    std::ignore = co_await undo_parts(client, owner, part_names(spec));
  }
  co_return creation;
}

}  // namespace

Task<Creation> create_instance(Client client, InstanceSpec spec, OwnerMark owner) {
  client.conceal(spec.user_data);
  DAVIT_CO_CHECK(owner.validate());
  DAVIT_CO_CHECK(check_creatable(client, spec));
  auto creation = co_await advance(client, std::move(spec), owner);
  // Cinder deletes no volume while it builds. The caller must stay until an unmarked one can go.
  if (!creation && creation.error().code == Code::failed_precondition &&
      std::ranges::count(client.unmarked(), owner, &OwnedResource::owner) > 0) {
    co_return Pending{creation.error().message};
  }
  co_return creation;
}

Task<void> check_instance(Client client, InstanceSpec spec,
                          std::optional<FloatingIpSpec> floating_ip) {
  DAVIT_CO_CHECK(check_creatable(client, spec));
  DAVIT_CO_TRY(const auto resolved, co_await resolve_spec(client, spec));
  if (floating_ip) DAVIT_CO_CHECK(co_await check_address(client, *floating_ip, resolved.first));
  co_return ok();
}

}  // namespace davit::openstack
