#include "owned.hpp"

#include <algorithm>

#include "elastic_ips.hpp"
#include "marks.hpp"

namespace davit::ec2 {
namespace {

Task<std::vector<OwnedResource>> list_marked_volumes(Client client, OwnerFilter filter) {
  std::vector<OwnedResource> volumes;
  const ItemVisitor keep = [&](xml::Element item) {
    const auto tags = tags_of(item);
    const auto mark = mark_in_tags(tags);
    const auto status = item["status"].text();
    if (!mark || !filter.passes(*mark) || status == "deleting" || status == "deleted") return ok();
    volumes.push_back({.kind = ResourceKind::volume,
                       .id = item["volumeId"].text(),
                       .name = tag_value(tags, "Name"),
                       .owner = *mark,
                       .scope = client.scope(),
                       .attached_to = item["attachmentSet"]["item"]["instanceId"].text(),
                       .created = parse_timestamp(item["createTime"].text())});
    return ok();
  };
  Call call("DescribeVolumes");
  filter_by_mark(call, filter);
  DAVIT_CO_CHECK(co_await client.list(std::move(call), "volumeSet", keep));
  co_return volumes;
}

Task<void> delete_volume(Client client, OwnedResource volume) {
  if (!volume.attached_to.empty()) {
    co_return fail(Code::failed_precondition, "volume {} is in use by {}", volume.id,
                   volume.attached_to);
  }
  Call call("DeleteVolume");
  call.set("VolumeId", volume.id);
  DAVIT_CO_TRY(const auto reply, co_await client.send(std::move(call)));
  if (!reply.refusal || reply.refused_with("InvalidVolume.NotFound")) co_return ok();
  co_return fail(reply.refusal->error);
}

}  // namespace

Task<std::vector<OwnedResource>> list_owned_resources(Client client, OwnerFilter filter) {
  DAVIT_CO_TRY(const auto addresses, co_await list_marked_addresses(client, filter));
  DAVIT_CO_TRY(auto resources, co_await list_marked_volumes(client, filter));
  for (const auto& address : addresses) {
    resources.push_back({.kind = ResourceKind::floating_ip,
                         .id = address.allocation_id,
                         .name = address.address,
                         .owner = address.owner.value_or(OwnerMark()),
                         .scope = client.scope(),
                         .attached_to = address.instance_id});
  }
  co_return resources;
}

// It is read again first, so that only what still bears the mark is removed.
Task<void> remove_owned_resource(Client client, OwnedResource resource) {
  DAVIT_CO_CHECK(resource.owner.validate());
  if (resource.scope != client.scope()) {
    co_return fail(Code::not_mine, "{} belongs to {}, and the credentials are for {}", resource.id,
                   resource.scope.to_string(), client.scope().to_string());
  }
  const OwnerFilter filter{.cluster = resource.owner.cluster, .owner = resource.owner.owner};
  if (resource.kind == ResourceKind::floating_ip) {
    DAVIT_CO_TRY(const auto addresses, co_await list_marked_addresses(client, filter));
    const auto found = std::ranges::find(addresses, resource.id, &ElasticIp::allocation_id);
    if (found == addresses.end()) co_return ok();
    co_return co_await release_address(client, *found);
  }
  if (resource.kind == ResourceKind::volume) {
    DAVIT_CO_TRY(const auto volumes, co_await list_marked_volumes(client, filter));
    const auto found = std::ranges::find(volumes, resource.id, &OwnedResource::id);
    if (found == volumes.end()) co_return ok();
    co_return co_await delete_volume(client, *found);
  }
  co_return fail(Code::invalid_argument, "EC2 lists no owned resource of the kind {}",
                 to_string(resource.kind));
}

}  // namespace davit::ec2
