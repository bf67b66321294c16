#include <algorithm>

#include <davit/cloud/removal_checks.hpp>

#include "resources.hpp"

namespace davit::ec2 {
namespace {

/// A root volume comes from a snapshot, as a user's copy does. But a launch makes it attached.
bool may_be_restored(xml::Element volume) {
  const auto created = parse_timestamp(volume["createTime"].text());
  const auto attached = parse_timestamp(volume["attachmentSet"]["item"]["attachTime"].text());
  const bool made_attached = created && attached && *attached <= *created + std::chrono::seconds(5);
  return !volume["snapshotId"].text().empty() && !made_attached;
}

OwnedResource read_volume(const Client& client, xml::Element item) {
  const auto tags = tags_of(item);
  return {.kind = ResourceKind::volume,
          .id = item["volumeId"].text(),
          .name = tag_value(tags, "Name"),
          .owner = mark_in_tags(tags).value_or(OwnerMark()),
          .scope = client.scope(),
          .attached_to = item["attachmentSet"]["item"]["instanceId"].text(),
          .created = parse_timestamp(item["createTime"].text()),
          .copy_of = item["sourceVolumeId"].text(),
          .may_be_copy = may_be_restored(item)};
}

bool is_going(xml::Element volume) { return volume["status"].text().starts_with("delet"); }

Task<bool> remove_volume(Client client, OwnedResource volume) {
  const auto describe = Call("DescribeVolumes").filter("volume-id", volume.id);
  DAVIT_CO_TRY(const auto shown, co_await client.fetch(describe));
  const auto item = shown.root()["volumeSet"]["item"];
  const auto now = read_volume(client, item);
  if (now.id != volume.id) co_return false;
  DAVIT_CO_CHECK(require_owned(volume, now.owner, now.copy_of));
  if (is_going(item)) co_return true;
  if (!now.attached_to.empty()) {
    co_return fail(Code::failed_precondition, "volume {} is in use by {}", now.id, now.attached_to);
  }
  const auto call = Call("DeleteVolume").set("VolumeId", volume.id);
  co_return co_await client.send_unless("InvalidVolume.NotFound", call);
}

Task<bool> remove_address(Client client, OwnedResource address) {
  const OwnerFilter filter{.cluster = address.owner.cluster, .owner = address.owner.owner};
  DAVIT_CO_TRY(const auto marked, co_await list_marked_addresses(client, filter));
  const auto found = std::ranges::find(marked, address.id, &ElasticIp::allocation_id);
  if (found != marked.end()) co_return co_await release_address(client, *found);
  DAVIT_CO_TRY(const auto shown, co_await describe_address(client, address.id));
  if (shown) DAVIT_CO_CHECK(require_owned(address, shown->owner));
  co_return false;
}

Task<bool> remove_instance(Client client, OwnedResource instance) {
  const InstanceIdentifier id{.id = instance.id};
  DAVIT_CO_CHECK(require_same_scope(client, id));
  DAVIT_CO_TRY(const auto record, co_await describe_instance(client, id.id));
  auto& unmarked = client.memory().unmarked;
  const bool tags_dropped = std::ranges::count(unmarked, instance) > 0;
  const auto status = record ? record->status : std::nullopt;
  const auto mark = status ? status->fields().owner : std::nullopt;
  Result<void> owned;
  if (status && (mark || !tags_dropped)) owned = require_owned(instance, mark);
  bool accepted = false;
  if (status && owned) {
    DAVIT_CO_TRY(accepted, co_await terminate_instance(client, id));
  }
  std::erase(unmarked, instance);
  DAVIT_CO_CHECK(owned);
  co_return accepted;
}

}  // namespace

Task<std::vector<OwnedResource>> list_owned_resources(Client client, OwnerFilter filter) {
  auto resources = client.memory().unmarked;
  DAVIT_CO_TRY(const auto addresses, co_await list_marked_addresses(client, filter));
  const auto call = describe_marked("DescribeVolumes", filter);
  DAVIT_CO_TRY(const auto volumes, co_await client.list(call, "volumeSet"));
  for (const auto item : volumes) {
    if (!is_going(item)) resources.push_back(read_volume(client, item));
  }
  for (const auto& address : addresses) {
    resources.push_back({.kind = ResourceKind::floating_ip,
                         .id = address.allocation_id,
                         .name = address.address,
                         .owner = address.owner.value_or(OwnerMark()),
                         .scope = client.scope(),
                         .attached_to = address.instance_id});
  }
  std::erase_if(resources, [&](const OwnedResource& one) {
    return !one.owner.validate() || !filter.passes(one.owner);
  });
  co_return resources;
}

Task<bool> remove_owned_resource(Client client, OwnedResource resource) {
  DAVIT_CO_CHECK(resource.owner.validate());
  DAVIT_CO_CHECK(require_in_scope(resource, client.scope()));
  using enum ResourceKind;
  if (resource.kind == instance) co_return co_await remove_instance(client, resource);
  if (resource.kind == floating_ip) co_return co_await remove_address(client, resource);
  if (resource.kind == volume) co_return co_await remove_volume(client, resource);
  co_return fail(Code::invalid_argument, "EC2 lists no owned resource of the kind {}",
                 to_string(resource.kind));
}

}  // namespace davit::ec2
