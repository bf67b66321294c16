#include <davit/core/text.hpp>
#include <davit/kit/quote.hpp>

#include "creation.hpp"

namespace davit::openstack {
namespace {

struct VolumeRecord {
  std::string id;
  std::string name;
  std::string status;
  std::string request;
  std::string created;

  static VolumeRecord read(json::View volume) {
    return {.id = volume["id"].text(),
            .name = volume["name"].text(),
            .status = volume["status"].text(),
            .request = volume["metadata"][request_metadata_key].text(),
            .created = volume["created_at"].text()};
  }

  [[nodiscard]] bool ready() const { return status == "available"; }
  [[nodiscard]] bool taken() const {
    return status == "reserved" || status == "attaching" || status == "in-use";
  }
  [[nodiscard]] bool failed() const { return status.starts_with("error"); }
  [[nodiscard]] Pending as_pending() const {
    return {fmt::format("volume '{}' ({}) is {}", name, id, status)};
  }
};

struct WantedVolume {
  VolumeSpec spec;
  /// Set for the boot volume.
  std::string image;
  std::optional<VolumeRecord> found;

  [[nodiscard]] std::string digest() const {
    const json::Array parts{spec.name, spec.size_gib, spec.type, spec.zone, image};
    return text::stable_hash(json::write(parts));
  }
};

/// The best to keep comes first. Those that are going are left out, and so are users' copies.
Task<std::vector<VolumeRecord>> list_marked_volumes(Client client, OwnerMark owner,
                                                    std::vector<PartName> names) {
  std::vector<VolumeRecord> volumes;
  const ItemVisitor keep = [&](json::View item) {
    auto volume = VolumeRecord::read(item);
    if (volume.status.ends_with("deleting") || !source_of(item).empty() || has_another_name(item))
      return;
    if (std::ranges::count(names, PartName{ResourceKind::volume, volume.name}) == 0) return;
    volumes.push_back(std::move(volume));
  };
  DAVIT_CO_CHECK(co_await visit_marked(client, cinder({"volumes"}), only(owner), keep));
  std::ranges::sort(volumes, {}, [](const VolumeRecord& volume) {
    return std::tuple(!volume.taken(), volume.failed(), !volume.ready(), volume.created, volume.id);
  });
  co_return volumes;
}

Task<VolumeRecord> make_volume(Client client, WantedVolume wanted, std::string instance,
                               OwnerMark owner) {
  const auto& spec = wanted.spec;
  const auto name = volume_name(instance, spec);
  auto metadata = mark_as_metadata(owner, name);
  metadata[request_metadata_key] = wanted.digest();
  json::Object volume{{"name", name}, {"size", spec.size_gib}, {"metadata", metadata}};
  if (!spec.type.empty()) volume["volume_type"] = spec.type;
  if (!spec.zone.empty()) volume["availability_zone"] = spec.zone;
  if (!wanted.image.empty()) volume["imageRef"] = wanted.image;
  const auto made = co_await create_marked(client, ResourceKind::volume, volume, owner);
  if (!made) co_return fail(made.error().within(fmt::format("volume '{}'", name)));
  co_return VolumeRecord::read(made->root()["volume"]);
}

/// Cinder keeps the cause apart from the volume, as a message for the user.
Task<void> report_failed_volume(Client client, VolumeRecord volume) {
  auto call = cinder({"messages"}, {{"resource_uuid", volume.id}});
  call.headers.set("OpenStack-API-Version", "volume 3.5");
  const auto reply = co_await client.fetch(call);
  std::string cause = "Cinder gives no cause";
  for (const auto message : (reply ? reply->root()["messages"] : json::View()).items()) {
    if (message["resource_uuid"].text() != volume.id) continue;
    cause = kit::quotable(message["user_message"].text(), client.secrets());
  }
  co_return fail(Code::failed_precondition,
                 "volume '{}' ({}) is in state {}; delete it to try again: {}", volume.name,
                 volume.id, volume.status, cause);
}

json::Object device_mapping(std::string_view source, const std::string& id, int boot_index) {
  return {{"source_type", source},
          {"destination_type", source == "image" ? "local" : "volume"},
          {"uuid", id},
          {"boot_index", boot_index},
          {"delete_on_termination", true}};
}

}  // namespace

Task<bool> is_any_volume_taken(Client client, InstanceSpec spec, OwnerMark owner) {
  if (volumes_of(spec).empty()) co_return false;
  DAVIT_CO_TRY(const auto marked, co_await list_marked_volumes(client, owner, part_names(spec)));
  co_return std::ranges::any_of(marked, &VolumeRecord::taken);
}

Task<std::variant<json::Array, Pending>> ensure_volumes(Client client, InstanceSpec spec,
                                                        OwnerMark owner) {
  std::vector<WantedVolume> wanted;
  if (spec.boot_volume) wanted.push_back({.spec = *spec.boot_volume, .image = spec.image});
  for (const auto& volume : spec.extra_volumes) wanted.push_back({.spec = volume});
  json::Array mappings;
  if (wanted.empty()) co_return mappings;

  std::optional<Pending> pending;
  DAVIT_CO_TRY(const auto marked, co_await list_marked_volumes(client, owner, part_names(spec)));
  for (const auto& volume : marked) {
    const auto taker = std::ranges::find_if(wanted, [&](const WantedVolume& candidate) {
      return !candidate.found && candidate.digest() == volume.request;
    });
    if (taker != wanted.end()) {
      taker->found = volume;
    } else if (volume.ready() || volume.failed()) {
      DAVIT_CO_CHECK(co_await delete_resource(client, ResourceKind::volume, volume.id));
    } else {
      // It cannot be deleted yet, and would be forgotten once the server exists.
      pending = volume.as_pending();
    }
  }

  if (!spec.boot_volume) mappings.emplace_back(device_mapping("image", spec.image, 0));
  for (const auto& volume : wanted) {
    auto record = volume.found.value_or(VolumeRecord());
    if (!volume.found) {
      DAVIT_CO_TRY(record, co_await make_volume(client, volume, spec.name, owner));
    }
    if (record.failed()) DAVIT_CO_CHECK(co_await report_failed_volume(client, record));
    if (!record.ready() && !pending) pending = record.as_pending();
    mappings.emplace_back(device_mapping("volume", record.id, volume.image.empty() ? -1 : 0));
  }
  if (pending) co_return *pending;
  co_return mappings;
}

}  // namespace davit::openstack
