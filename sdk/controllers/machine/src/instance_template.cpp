#include "instance_template.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include <fmt/ranges.h>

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

/// Spells out what is asked for, leaving out each field that has its default.
class SpecLines {
 public:
  explicit SpecLines(const InstanceTemplate& wanted) {
    const auto& spec = wanted.spec;
    add("bootstrap.dataSecretName", wanted.data_secret_name);
    add("failureDomain", spec.zone);
    add("instance.image", spec.image);
    add("instance.flavor", spec.machine_type);
    add("instance.sshKeyName", spec.key_pair);
    add("instance.serverGroup", spec.placement_group);
    for (const auto& [key, value] : spec.metadata) add("instance.serverMetadata." + key, value);
    for (const auto& [key, value] : spec.options) add("instance.options." + key, value);
    for (std::size_t at = 0; at < spec.security_groups.size(); ++at) {
      add(fmt::format("instance.securityGroups[{}]", at), spec.security_groups[at]);
    }
    for (std::size_t at = 0; at < spec.interfaces.size(); ++at) {
      const auto path = fmt::format("instance.ports[{}]", at);
      add(path + ".network", spec.interfaces[at].network);
      add(path + ".subnet", spec.interfaces[at].subnet);
      add(path + ".address", spec.interfaces[at].address);
    }
    if (spec.boot_volume) add("instance.rootVolume", *spec.boot_volume);
    for (std::size_t at = 0; at < spec.extra_volumes.size(); ++at) {
      add(fmt::format("instance.additionalBlockDevices[{}]", at), spec.extra_volumes[at]);
    }
    if (const auto& address = wanted.floating_ip) {
      lines_.emplace("instance.floatingIP");  // It asks for an address even when it is empty.
      add("instance.floatingIP.pool", address->pool);
      add("instance.floatingIP.address", address->address);
      add("instance.floatingIP.network", address->network);
    }
  }

  [[nodiscard]] std::string text() const { return fmt::to_string(fmt::join(lines_, "\n")); }

 private:
  void add(const std::string& path, const std::string& value) {
    if (!value.empty()) lines_.insert(fmt::format("{}={}", path, json::write(json::Value(value))));
  }

  void add(const std::string& path, const VolumeSpec& volume) {
    add(path + ".name", volume.name);
    add(path + ".type", volume.type);
    add(path + ".availabilityZone", volume.zone);
    lines_.insert(fmt::format("{}.sizeGiB={}", path, volume.size_gib));
  }

  std::set<std::string> lines_;
};

}  // namespace

InstanceTemplate InstanceTemplate::from_json(json::View view) {
  InstanceTemplate wanted{.spec = spec_from_json(view["instance"]),
                          .data_secret_name = view["bootstrap"]["dataSecretName"].text()};
  wanted.spec.zone = view["failureDomain"].text();
  if (const auto address = view["instance"]["floatingIP"]; address.exists()) {
    wanted.floating_ip = FloatingIpSpec{.pool = address["pool"].text(),
                                        .address = address["address"].text(),
                                        .network = address["network"].text()};
  }
  wanted.canonical_text = SpecLines(wanted).text();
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
