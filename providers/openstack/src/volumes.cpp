#include "volumes.hpp"

#include <algorithm>
#include <tuple>

#include <davit/core/text.hpp>
#include <davit/kit/quote.hpp>

#include "marks.hpp"
#include "owned.hpp"
#include "records.hpp"

namespace davit::openstack {
namespace {

/// Holds a digest of what was asked for, by which a volume is known again. What Cinder reports
/// would not do: it names a type that was given by id, and a backend may round the size up.
constexpr std::string_view request_metadata_key = "davit-request";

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

std::vector<WantedVolume> volumes_wanted_by(const InstanceSpec& spec) {
  std::vector<WantedVolume> wanted;
  if (spec.boot_volume) wanted.push_back({.spec = *spec.boot_volume, .image = spec.image});
  for (const auto& volume : spec.extra_volumes) wanted.push_back({.spec = volume});
  return wanted;
}

/// The best to keep comes first. Those that are going are left out, and so are users' copies.
Task<std::vector<VolumeRecord>> list_marked_volumes(Client client, OwnerMark owner,
                                                    std::vector<PartName> names) {
  std::vector<VolumeRecord> volumes;
  const ItemVisitor keep = [&](json::View item) {
    auto volume = VolumeRecord::read(item);
    if (volume.status.ends_with("deleting") || !source_of(item).empty()) return;
    if (std::ranges::count(names, PartName{ResourceKind::volume, volume.name}) == 0) return;
    volumes.push_back(std::move(volume));
  };
  DAVIT_CO_CHECK(co_await visit_marked(client, ResourceKind::volume, only(owner), keep));
  std::ranges::sort(volumes, {}, [](const VolumeRecord& volume) {
    return std::tuple(!volume.taken(), volume.failed(), !volume.ready(), volume.created, volume.id);
  });
  co_return volumes;
}

Task<VolumeRecord> make_volume(Client client, WantedVolume wanted, std::string instance,
                               OwnerMark owner) {
  const auto& spec = wanted.spec;
  const auto name = volume_name(instance, spec);
  Call call{.service = Service::volume, .path = {"volumes"}};
  auto& volume = call.body["volume"].emplace_object();
  volume["name"] = name;
  volume["size"] = spec.size_gib;
  if (!spec.type.empty()) volume["volume_type"] = spec.type;
  if (!spec.zone.empty()) volume["availability_zone"] = spec.zone;
  if (!wanted.image.empty()) volume["imageRef"] = wanted.image;
  auto metadata = mark_as_metadata(owner);
  metadata[request_metadata_key] = wanted.digest();
  volume["metadata"] = std::move(metadata);

  const auto made = co_await create_marked(client, ResourceKind::volume, call, owner);
  if (!made) co_return fail(made.error().within(fmt::format("volume '{}'", name)));
  co_return VolumeRecord::read(made->root()["volume"]);
}

/// Cinder keeps the cause apart from the volume, as a message for the user.
Task<void> report_failed_volume(Client client, VolumeRecord volume) {
  Call call{
      .service = Service::volume, .path = {"messages"}, .query = {{"resource_uuid", volume.id}}};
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
  json::Object mapping;
  mapping["source_type"] = source;
  mapping["destination_type"] = source == "image" ? "local" : "volume";
  mapping["uuid"] = id;
  mapping["boot_index"] = boot_index;
  mapping["delete_on_termination"] = true;
  return mapping;
}

}  // namespace

Task<bool> is_any_volume_taken(Client client, InstanceSpec spec, OwnerMark owner) {
  if (!has_volumes(spec)) co_return false;
  DAVIT_CO_TRY(const auto marked, co_await list_marked_volumes(client, owner, part_names(spec)));
  co_return std::ranges::any_of(marked, &VolumeRecord::taken);
}

Task<PreparedVolumes> ensure_volumes(Client client, InstanceSpec spec, OwnerMark owner) {
  PreparedVolumes prepared;
  auto wanted = volumes_wanted_by(spec);
  if (wanted.empty()) co_return prepared;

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
      prepared.pending = volume.as_pending();
    }
  }

  if (!spec.boot_volume) prepared.mappings.emplace_back(device_mapping("image", spec.image, 0));
  for (const auto& volume : wanted) {
    auto record = volume.found.value_or(VolumeRecord());
    if (!volume.found) {
      DAVIT_CO_TRY(record, co_await make_volume(client, volume, spec.name, owner));
    }
    if (record.failed()) DAVIT_CO_CHECK(co_await report_failed_volume(client, record));
    if (!record.ready() && !prepared.pending) prepared.pending = record.as_pending();
    prepared.mappings.emplace_back(
        device_mapping("volume", record.id, volume.image.empty() ? -1 : 0));
  }
  co_return prepared;
}

}  // namespace davit::openstack
