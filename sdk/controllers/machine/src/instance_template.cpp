#include "instance_template.hpp"

#include <algorithm>
#include <limits>

#include <davit/core/detail/text.hpp>
#include <davit/kube/object.hpp>

namespace davit::machine {
namespace {

VolumeSpec volume_from_json(json::View view) {
  const auto size = std::clamp<std::int64_t>(view["sizeGiB"].as_int().value_or(0), 0,
                                             std::numeric_limits<int>::max());
  return {.name = view["name"].text(),
          .size_gib = static_cast<int>(size),
          .type = view["type"].text(),
          .zone = view["availabilityZone"].text()};
}

std::map<std::string, std::string> plain_map_from_json(json::View view) {
  const auto map = kube::string_map_from_json(view);
  return {map.begin(), map.end()};
}

InstanceSpec spec_from_json(json::View view) {
  InstanceSpec spec{.image = view["image"].text(),
                    .machine_type = view["flavor"].text(),
                    .key_pair = view["sshKeyName"].text(),
                    .placement_group = view["serverGroup"].text(),
                    .metadata = plain_map_from_json(view["serverMetadata"]),
                    .options = plain_map_from_json(view["options"])};
  for (const auto& port : view["ports"].items()) {
    spec.interfaces.push_back({.network = port["network"].text(),
                               .subnet = port["subnet"].text(),
                               .address = port["address"].text()});
  }
  for (const auto& group : view["securityGroups"].items()) {
    spec.security_groups.push_back(group.text());
  }
  if (view["rootVolume"].exists()) spec.boot_volume = volume_from_json(view["rootVolume"]);
  for (const auto& volume : view["additionalBlockDevices"].items()) {
    spec.extra_volumes.push_back(volume_from_json(volume));
  }
  return spec;
}

void flatten(json::View view, const std::string& path, std::vector<std::string>& lines) {
  if (view.is_object()) {
    for (const auto& [key, member] : view.members()) {
      flatten(member, fmt::format("{}.{}", path, key), lines);
    }
  } else if (view.is_array()) {
    std::size_t index = 0;
    for (const auto& item : view.items())
      flatten(item, fmt::format("{}[{}]", path, index++), lines);
  } else if (view.exists() && view.as_string() != "") {
    lines.push_back(fmt::format("{}={}", path, json::write(view.to_value())));
  }
}

}  // namespace

InstanceTemplate InstanceTemplate::from_json(json::View view) {
  InstanceTemplate wanted{.spec = spec_from_json(view["instance"]),
                          .data_secret_name = view["bootstrap"]["dataSecretName"].text()};
  wanted.spec.zone = view["failureDomain"].text();

  std::vector<std::string> lines;
  if (const auto address = view["instance"]["floatingIP"]; address.exists()) {
    wanted.floating_ip = FloatingIpSpec{.pool = address["pool"].text(),
                                        .address = address["address"].text(),
                                        .network = address["network"].text()};
    lines.emplace_back("instance.floatingIP");  // It asks for an address even when it is empty.
  }
  for (const auto* member : {"bootstrap", "failureDomain", "instance"}) {
    flatten(view[member], member, lines);
  }
  std::ranges::sort(lines);
  wanted.canonical_text = detail::join(lines, "\n");
  return wanted;
}

InstanceTemplate InstanceTemplate::on_network(const std::string& primary_network) const {
  auto placed = *this;
  if (spec.interfaces.empty() && !primary_network.empty()) {
    placed.spec.interfaces.push_back({.network = primary_network});
    placed.canonical_text += "\nprimaryNetwork=" + primary_network;
  }
  return placed;
}

}  // namespace davit::machine
