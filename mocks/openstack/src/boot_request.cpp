#include "boot_request.hpp"

#include <algorithm>
#include <expected>

#include <davit/core/text.hpp>

#include "cinder.hpp"
#include "security_groups.hpp"
#include "servers.hpp"

namespace davit::testing::fake_openstack {
namespace {

using ArrayOrRefusal = std::expected<json::Array, Response>;

Response invalid_field(std::string_view field) {
  return refuse(400, fmt::format("Invalid input for field/attribute {}.", field));
}

bool has_length_within(std::string_view text, std::size_t most) {
  return !text.empty() && text::characters_in(text) <= most;
}

Refusal check_boot_fields(const Exchange& exchange, json::View asked) {
  if (!has_length_within(asked["name"].text(), 255)) return invalid_field("name");
  for (const auto& [field, since] : {std::pair("description", 19), std::pair("tags", 52)}) {
    if (asked[field].exists() && exchange.microversion < since) {
      return refuse(
          400, fmt::format("Additional properties are not allowed ('{}' was unexpected)", field));
    }
  }
  if (asked["tags"].exists()) {
    if (auto refusal = check_tags(asked["tags"].to_value())) return refusal;
  }
  if (!asked["networks"].exists() && exchange.microversion >= 37) {
    return refuse(400, "'networks' is a required property");
  }
  const auto flavor = asked["flavorRef"].text();
  if (exchange.usable("flavors", flavor) == nullptr) {
    return refuse(400, fmt::format("Flavor {} could not be found.", flavor));
  }
  const auto image = asked["imageRef"].text();
  const bool boots_from_volume = image.empty() && asked["block_device_mapping_v2"].exists();
  if (!boots_from_volume && exchange.usable("images", image) == nullptr) {
    return refuse(400, fmt::format("Image {} could not be found.", image));
  }
  return check_metadata(asked["metadata"]);
}

/// The ids of the groups for the ports that Nova makes.
ArrayOrRefusal groups_for_boot(const Exchange& exchange, json::View asked) {
  json::Array ids;
  const auto default_id = default_group_of(exchange.store, exchange.project);
  for (const auto wanted : asked["security_groups"].items()) {
    const auto name = wanted["name"].text();
    const auto before = ids.size();
    for (const auto& [id, group] : exchange.store.all("security-groups")) {
      if (group.project == exchange.project && (id == name || group.text("name") == name)) {
        ids.emplace_back(id);
      }
    }
    if (ids.size() == before) {
      return std::unexpected(refuse(400, fmt::format("Security group {} not found.", name)));
    }
    if (ids.size() > before + 1) {
      return std::unexpected(refuse(409, fmt::format("Multiple security groups found matching "
                                                     "'{}'. Use an ID to be more specific.",
                                                     name)));
    }
  }
  if (ids.empty()) ids.emplace_back(default_id);
  return ids;
}

/// As `begin_booting` takes them.
ArrayOrRefusal ports_for_boot(const Exchange& exchange, json::View asked) {
  const auto groups = groups_for_boot(exchange, asked);
  if (!groups) return groups;
  json::Array ports;
  const auto add_new = [&](std::string_view network) -> json::Object& {
    return ports.emplace_back(json::Object{{"network_id", network}, {"security_groups", *groups}})
        .as_object();
  };
  for (const auto wanted : asked["networks"].items()) {
    const bool has_port = wanted["port"].exists();
    const auto id = wanted[has_port ? "port" : "uuid"].text();
    const auto* found = exchange.usable(has_port ? "ports" : "networks", id);
    if (found == nullptr) {
      return std::unexpected(refuse(
          400, fmt::format("{} {} could not be found.", has_port ? "Port id" : "Network", id)));
    }
    if (!found->text("device_id").empty()) {
      return std::unexpected(refuse(409, fmt::format("Port {} is still in use.", id)));
    }
    if (has_port) {
      ports.emplace_back(id);
    } else if (auto& port = add_new(id); wanted["fixed_ip"].exists()) {
      port["fixed_ips"] = array_of({{"ip_address", wanted["fixed_ip"].text()}});
    }
  }
  if (!ports.empty() || asked["networks"].text() == "none") return ports;
  for (const auto& [id, network] : exchange.store.all("networks")) {
    if (network.project == exchange.project || is_true_at(network.body(), "shared")) add_new(id);
  }
  if (ports.size() <= 1) return ports;
  return std::unexpected(
      refuse(409, "Multiple possible networks found, use a Network ID to be more specific."));
}

Refusal check_boot_volumes(const Exchange& exchange, json::View asked) {
  for (const auto mapping : asked["block_device_mapping_v2"].items()) {
    if (mapping["source_type"].text() != "volume") continue;
    const auto id = mapping["uuid"].text();
    const auto* volume = exchange.usable("volumes", id);
    if (volume == nullptr) {
      return refuse(400,
                    fmt::format("Block Device Mapping is Invalid: failed to get volume {}.", id));
    }
    if (volume->text("status") != "available") {
      return refuse(400, fmt::format("Invalid volume: Volume {} status must be available, but the "
                                     "current status is {}.",
                                     id, volume->text("status")));
    }
  }
  return std::nullopt;
}

/// Makes the volumes that Nova is to make, which get no metadata.
json::Array volumes_for_boot(const Exchange& exchange, json::View asked) {
  json::Array attached;
  for (const auto mapping : asked["block_device_mapping_v2"].items()) {
    auto id = mapping["uuid"].text();
    if (mapping["source_type"].text() != "volume") {
      if (mapping["destination_type"].text() != "volume") continue;
      id = make_volume(exchange.store, exchange.project,
                       {{"name", ""}, {"size", mapping["volume_size"].as_int().value_or(1)}})
               .id;
    }
    attached.emplace_back(json::Object{
        {"id", id},
        {"delete_on_termination", mapping["delete_on_termination"].as_bool().value_or(false)}});
  }
  return attached;
}

}  // namespace

Refusal check_tags(const json::Value& tags) {
  const auto is_tag = [](const json::Value& tag) {
    return has_length_within(text_of(tag), 60) && !text_of(tag).contains('/') &&
           !text_of(tag).contains(',');
  };
  const auto* list = tags.if_array();
  if (list != nullptr && list->size() <= 50 && std::ranges::all_of(*list, is_tag)) return {};
  return invalid_field("tags");
}

Refusal check_metadata(json::View metadata) {
  for (const auto& [key, value] : metadata.members()) {
    if (!has_length_within(key, 255) || !value.as_string() ||
        text::characters_in(value.text()) > 255) {
      return invalid_field("metadata");
    }
  }
  return std::nullopt;
}

Response create_server(const Exchange& exchange) {
  auto& store = exchange.store;
  const auto asked = exchange.body["server"];
  if (auto refusal = check_boot_fields(exchange, asked)) return *std::move(refusal);
  auto ports = ports_for_boot(exchange, asked);
  if (!ports) return ports.error();
  if (auto refusal = check_boot_volumes(exchange, asked)) return *std::move(refusal);
  if (const auto quota = exchange.exceeded_quota("servers")) {
    return refuse(403, fmt::format("Quota exceeded for instances: Requested 1, but already used "
                                   "{} of {} instances",
                                   store.count("servers", exchange.project), *quota));
  }

  json::Object body;
  copy_members(asked, {"name", "description", "metadata", "tags", "key_name"}, body);
  body["flavor"].emplace_object()["id"] = asked["flavorRef"].text();
  if (const auto image = asked["imageRef"].text(); !image.empty()) {
    body["image"].emplace_object()["id"] = image;
  }
  if (const auto zone = asked["availability_zone"].text(); !zone.empty()) {
    body["OS-EXT-AZ:availability_zone"] = zone;
  }
  body["os-extended-volumes:volumes_attached"] = volumes_for_boot(exchange, asked);
  auto& server = make_server(store, exchange.project, std::move(body));
  store.apply_lag(Service::compute, server);
  begin_booting(store, server, *std::move(ports));
  return reply_with(202, "server",
                    json::Object{{"id", server.id}, {"links", array_at(server.body(), "links")}});
}

}  // namespace davit::testing::fake_openstack
