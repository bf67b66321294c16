#include "cinder.hpp"

#include <algorithm>

namespace davit::testing::fake_openstack {
namespace {

Response create_volume(const Exchange& exchange) {
  auto& store = exchange.store;
  const auto asked = exchange.body["volume"];
  if (asked["size"].as_int().value_or(0) < 1) {
    return refuse(400, "Invalid input for field/attribute size.");
  }
  const auto image = asked["imageRef"].text();
  if (!image.empty() && exchange.usable("images", image) == nullptr) {
    return refuse(400, "Invalid image identifier or unable to access requested image.");
  }
  if (const auto quota = exchange.exceeded_quota("volumes")) {
    auto refusal = refuse(413, fmt::format("VolumeLimitExceeded: Maximum number of volumes allowed "
                                           "({}) exceeded for quota 'volumes'.",
                                           *quota));
    refusal.headers.set("Retry-After", "0");
    return refusal;
  }
  json::Object body{{"status", "creating"}, {"bootable", image.empty() ? "false" : "true"}};
  copy_members(
      asked, {"name", "description", "size", "volume_type", "availability_zone", "metadata"}, body);
  auto& volume = make_volume(store, exchange.project, std::move(body));
  store.apply_lag(Service::volume, volume);
  begin_building_volume(store, volume);
  return reply_with(202, "volume", volume.body());
}

Response read_volumes(const Exchange& exchange, const Kind& kind) {
  const auto metadata =
      json::Document::parse(exchange.url.parameter("metadata")).value_or(json::Document());
  const auto wanted = metadata.root().members();
  const auto passes = filter_by_members(exchange.url.query);
  return read_collection(exchange, kind, [&](const Item& volume) {
    return passes(volume) && std::ranges::all_of(wanted, [&](const auto& entry) {
             return text_at(object_at(volume.body(), "metadata"), entry.first) ==
                    entry.second.as_string();
           });
  });
}

}  // namespace

Item& make_volume(Store& store, std::string_view project, json::Object volume) {
  volume.emplace("status", "available");
  volume.emplace("name", nullptr);
  volume.emplace("description", nullptr);
  volume.emplace("size", 1);
  volume.emplace("volume_type", "__DEFAULT__");
  volume.emplace("availability_zone", "az1");
  volume.emplace("bootable", "false");
  volume.emplace("metadata", json::Object());
  volume.emplace("attachments", json::Array());
  return store.put("volumes", std::move(volume), project);
}

void begin_building_volume(Store& store, const Item& volume) {
  store.after(store.options.volume_build_time, [&store, id = volume.id] {
    auto* built = store.find("volumes", id);
    if (built != nullptr && built->text("status") == "creating") {
      built->edit()["status"] = "available";
    }
  });
}

void begin_deleting_volume(Store& store, Item& volume) {
  volume.deleting = true;
  volume.edit()["status"] = "deleting";
  store.after(store.options.volume_delete_time,
              [&store, id = volume.id] { store.erase("volumes", id); });
}

std::string server_of_volume(const Item& volume) {
  const auto& attachments = array_at(volume.body(), "attachments");
  return attachments.empty() ? "" : std::string(text_at(attachments.front(), "server_id"));
}

Response serve_cinder(const Exchange& exchange, const Kind& kind) {
  const auto version = exchange.request.headers.get("OpenStack-API-Version");
  if (version && !version->contains("volume")) {
    return refuse(400, "The server could not comply with the request since it is malformed.");
  }
  if (kind.name != "volumes") return read_collection(exchange, kind);
  if (exchange.is("GET")) return read_volumes(exchange, kind);
  if (exchange.names_collection()) {
    return exchange.is("POST") ? create_volume(exchange) : no_such_path();
  }
  auto* volume = exchange.subject(kind);
  if (volume == nullptr) return not_found(kind, exchange.path[1]);
  if (exchange.path.size() > 2 || exchange.is("POST")) return no_such_path();
  if (!exchange.is("DELETE")) {
    copy_members(exchange.body["volume"], {"name", "description", "metadata"}, volume->edit());
    return reply_with(200, "volume", volume->body());
  }
  if (const auto status = volume->text("status"); status != "available" && status != "error") {
    return refuse(400,
                  "Invalid volume: Volume status must be available or error and must not be "
                  "attached.");
  }
  begin_deleting_volume(exchange.store, *volume);
  return {.status = 202};
}

}  // namespace davit::testing::fake_openstack
