#include "owned.hpp"

#include <davit/cloud/removal_checks.hpp>

#include "servers.hpp"

namespace davit::openstack {
namespace {

Call collection_of(ResourceKind kind) {
  if (kind == ResourceKind::floating_ip) return neutron({"floatingips"});
  if (kind == ResourceKind::port) return neutron({"ports"});
  return kind == ResourceKind::volume ? cinder({"volumes"}) : Call{.path = {"servers"}};
}

Call call_on(ResourceKind kind, std::string id) {
  auto call = collection_of(kind);
  call.path.push_back(std::move(id));
  return call;
}

bool is_deleting(json::View item) { return item["status"].text() == "deleting"; }

/// A floating IP is attached to a port, whose id stands in for its server's at first.
OwnedResource read_owned(const Client& client, ResourceKind kind, json::View item) {
  OwnedResource resource{
      .kind = kind,
      .id = item["id"].text(),
      .name = item[kind == ResourceKind::floating_ip ? "floating_ip_address" : "name"].text(),
      .owner = mark_on(client, collection_of(kind).service, item).value_or(OwnerMark()),
      .scope = client.scope(),
      .attached_to = item[kind == ResourceKind::floating_ip ? "port_id" : "device_id"].text(),
      .created = parse_timestamp(item["created_at"].text()),
      .copy_of = kind == ResourceKind::volume ? source_of(item) : "",
      .may_be_copy = kind == ResourceKind::volume && may_be_copied_volume(item),
      .deleting = is_deleting(item)};
  for (const auto attachment : item["attachments"].items()) {
    resource.attached_to = attachment["server_id"].text();
  }
  return resource;
}

Task<void> replace_ports_by_servers(Client client, std::vector<OwnedResource>& addresses) {
  std::vector<std::string> port_ids;
  for (const auto& address : addresses) {
    if (!address.attached_to.empty()) port_ids.push_back(address.attached_to);
  }
  std::map<std::string, std::string> servers;
  const auto call = neutron({"ports"}, PortRecord::fields());
  const ItemVisitor keep = [&](json::View port) {
    servers[port["id"].text()] = port["device_id"].text();
  };
  DAVIT_CO_CHECK(co_await list_where(client, call, "id", std::move(port_ids), keep));
  for (auto& address : addresses) address.attached_to = servers[address.attached_to];
  co_return ok();
}

/// Neutron would delete a port from under its server. One can also outlive it, still bound.
Task<void> require_unused_port(Client client, std::string id, json::View port) {
  const auto device = port["device_id"].text();
  const auto device_kind = port["device_owner"].text();
  if (device.empty()) co_return ok();
  if (device_kind.empty() || device_kind.starts_with("compute:")) {
    DAVIT_CO_TRY(const auto server, co_await get_server(client, device));
    if (!server) co_return ok();
  }
  co_return fail(Code::failed_precondition, "port {} is in use by {}", id, device);
}

/// Reads one of `Client::unmarked` again. If it has become someone else's, by a mark, a project or
/// an attachment that it was not made with, it is struck from that list and this gives true.
Task<bool> spare_if_claimed(Client client, OwnedResource made) {
  const auto call = call_on(made.kind, made.id);
  DAVIT_CO_TRY(const auto reply, co_await client.fetch_if_exists(call));
  if (!reply) co_return false;
  const auto item = reply->root()[call.item_key()];
  const auto now = read_owned(client, made.kind, item);
  const auto project = project_of(item);
  const bool claimed = (now.owner.validate() && now.owner != made.owner) ||
                       (!project.empty() && project != made.scope.project) ||
                       (!now.attached_to.empty() && now.attached_to != made.attached_to);
  if (!claimed) co_return false;
  std::erase(client.unmarked(), made);
  client.log().warning("leaving a resource that lacks its owner mark and has been put to other use",
                       {{"kind", call.item_key()}, {"id", made.id}});
  co_return true;
}

}  // namespace

std::optional<OwnerMark> mark_on(const Client& client, Service service, json::View resource) {
  const auto project = project_of(resource);
  if (!project.empty() && project != client.scope().project) return std::nullopt;
  return service == Service::network ? mark_in_description(resource["description"].text())
                                     : mark_in_metadata(resource["metadata"]);
}

Task<void> visit_marked(Client client, Call call, OwnerFilter filter, ItemVisitor visit) {
  // These filters only save work: a service may ignore them.
  const OwnerMark whole{filter.cluster, filter.owner};
  if (call.service == Service::network) {
    call.query.emplace_back("project_id", client.scope().project);
    if (whole.validate()) call.query.emplace_back("description", mark_as_description(whole));
  } else {
    call.path.emplace_back("detail");
    if (whole.validate()) call.query.emplace_back("metadata", json::write(mark_as_metadata(whole)));
  }
  co_return co_await client.list(call, [&](json::View item) {
    const auto mark = mark_on(client, call.service, item);
    if (mark && filter.passes(*mark)) visit(item);
  });
}

Task<bool> delete_resource(Client client, ResourceKind kind, std::string id) {
  auto found = co_await client.remove(call_on(kind, id));
  if (found) {
    std::erase_if(client.unmarked(), [&](const OwnedResource& one) { return one.id == id; });
  } else if (kind == ResourceKind::volume && found.error().code == Code::invalid_argument) {
    found.error().code = Code::failed_precondition;  // It is attached or busy.
  }
  co_return found;
}

Task<json::Document> create_marked(Client client, ResourceKind kind, json::Object members,
                                   OwnerMark owner) {
  const auto call = collection_of(kind);
  DAVIT_CO_TRY(auto made, co_await client.create(call, members));
  const auto shown = made.root()[call.item_key()];
  if (mark_on(client, call.service, shown) == owner &&
      (kind != ResourceKind::volume || shown["metadata"][request_metadata_key].exists())) {
    co_return made;
  }
  // Only a floating IP is made attached.
  const auto* port = members.if_contains("port_id");
  DAVIT_CO_CHECK(co_await discard_unmarked(
      client, {.kind = kind,
               .id = shown["id"].text(),
               .owner = std::move(owner),
               .attached_to = port != nullptr ? std::string(port->as_string()) : ""}));
  co_return made;
}

Task<void> discard_unmarked(Client client, OwnedResource made) {
  made.scope = client.scope();
  client.unmarked().push_back(made);
  client.log().warning("deleting a new resource whose owner mark the cloud has dropped",
                       {{"kind", collection_of(made.kind).item_key()}, {"id", made.id}});
  return discard_earlier_unmarked(std::move(client), std::move(made.owner));
}

Task<void> discard_earlier_unmarked(Client client, OwnerMark owner) {
  const auto found = std::ranges::find_if(client.unmarked(), [&](const OwnedResource& one) {
    return one.owner == owner && one.scope == client.scope();
  });
  if (found == client.unmarked().end()) co_return ok();
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the list changes meanwhile.
  const auto resource = *found;
  const auto call = collection_of(resource.kind);
  const auto cause =
      fmt::format("the {} service made {} {} without the owner mark that was sent in its {}",
                  service_name(call.service), call.item_key(), resource.id,
                  call.service == Service::network ? "description" : "metadata");
  const auto not_yet = cause + ", and it is not yet deleted";
  const auto spared = co_await spare_if_claimed(client, resource);
  if (!spared) co_return fail(spared.error().within(not_yet));
  if (*spared) {
    co_return fail(Code::failed_precondition, "{}; it has been put to other use, so it stays",
                   cause);
  }
  const auto deleted = co_await delete_resource(client, resource.kind, resource.id);
  if (!deleted) co_return fail(deleted.error().within(not_yet));
  co_return fail(Code::failed_precondition, "{}, so it was deleted; the cloud must keep that field",
                 cause);
}

Task<std::vector<OwnedResource>> list_owned_resources(Client client, OwnerFilter filter) {
  std::vector<OwnedResource> found;
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the list changes meanwhile.
  const auto unmarked = client.unmarked();
  for (const auto& one : unmarked) {
    if (one.scope != client.scope() || !filter.passes(one.owner)) continue;
    DAVIT_CO_TRY(const bool spared, co_await spare_if_claimed(client, one));
    if (!spared) found.push_back(one);
  }
  for (const auto kind : {ResourceKind::floating_ip, ResourceKind::port, ResourceKind::volume}) {
    if (kind == ResourceKind::volume && !client.offers(Service::volume)) continue;
    const auto keep = [&](json::View item) { found.push_back(read_owned(client, kind, item)); };
    DAVIT_CO_CHECK(co_await visit_marked(client, collection_of(kind), filter, keep));
    if (kind == ResourceKind::floating_ip)
      DAVIT_CO_CHECK(co_await replace_ports_by_servers(client, found));
  }
  co_return found;
}

Task<bool> remove_owned_resource(Client client, OwnedResource resource) {
  if (resource.kind == ResourceKind::other) {
    co_return fail(Code::invalid_argument, "OpenStack lists no owned resource of that kind");
  }
  DAVIT_CO_CHECK(require_in_scope(resource, client.scope()));
  const auto unmarked = std::ranges::find(client.unmarked(), resource.id, &OwnedResource::id);
  if (unmarked != client.unmarked().end() && unmarked->owner == resource.owner) {
    DAVIT_CO_TRY(const bool spared, co_await spare_if_claimed(client, *unmarked));
    if (spared) co_return false;
    co_return co_await delete_resource(client, resource.kind, resource.id);
  }
  if (resource.kind == ResourceKind::instance) {
    co_return co_await delete_server(client, identify_server(client, resource.id), resource.owner);
  }
  const auto call = call_on(resource.kind, resource.id);
  DAVIT_CO_TRY(const auto reply, co_await client.fetch_if_exists(call));
  if (!reply) co_return false;
  const auto item = reply->root()[call.item_key()];
  DAVIT_CO_CHECK(require_owned(resource, mark_on(client, call.service, item), source_of(item)));
  if (is_deleting(item)) co_return true;
  if (resource.kind == ResourceKind::port) {
    DAVIT_CO_CHECK(co_await require_unused_port(client, resource.id, item));
  }
  co_return co_await delete_resource(client, resource.kind, resource.id);
}

}  // namespace davit::openstack
