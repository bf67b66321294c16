#include <algorithm>
#include <limits>
#include <set>

#include <fmt/ranges.h>

#include "resources.hpp"

namespace davit::machine {
namespace {

/// A place in a spec. Each value that is read from it becomes a line of the canonical text.
struct SpecReader {
  json::View view;
  std::string path;
  std::set<std::string>* lines;

  SpecReader operator[](std::string_view key) const {
    return {view[key], fmt::format("{}{}{}", path, path.empty() ? "" : ".", key), lines};
  }

  [[nodiscard]] std::vector<SpecReader> items() const {
    std::vector<SpecReader> all;
    for (const auto& item : view.items()) {
      all.push_back({item, fmt::format("{}[{}]", path, all.size()), lines});
    }
    return all;
  }

  [[nodiscard]] std::string text() const {
    auto value = view.text();
    if (!value.empty()) lines->insert(path + "=" + json::write(json::Value(value)));
    return value;
  }

  [[nodiscard]] std::map<std::string, std::string> map() const {
    std::map<std::string, std::string> all;
    for (const auto& [key, value] : view.members()) all.emplace(key, (*this)[key].text());
    return all;
  }
};

VolumeSpec read_volume(const SpecReader& volume) {
  const auto size = std::clamp<std::int64_t>(volume.view["sizeGiB"].as_int().value_or(0), 0,
                                             std::numeric_limits<int>::max());
  volume.lines->insert(fmt::format("{}.sizeGiB={}", volume.path, size));
  return {.name = volume["name"].text(),
          .size_gib = static_cast<int>(size),
          .type = volume["type"].text(),
          .zone = volume["availabilityZone"].text()};
}

}  // namespace

InstanceTemplate InstanceTemplate::from_json(json::View view, std::string name) {
  std::set<std::string> lines;
  const SpecReader root{.view = view, .lines = &lines};
  const auto instance = root["instance"];
  InstanceSpec spec{.name = std::move(name),
                    .image = instance["image"].text(),
                    .machine_type = instance["flavor"].text(),
                    .zone = root["failureDomain"].text(),
                    .key_pair = instance["sshKeyName"].text(),
                    .placement_group = instance["serverGroup"].text(),
                    .metadata = instance["serverMetadata"].map(),
                    .options = instance["options"].map()};
  for (const auto& port : instance["ports"].items()) {
    spec.interfaces.push_back(
        {port["network"].text(), port["subnet"].text(), port["address"].text()});
  }
  for (const auto& group : instance["securityGroups"].items()) {
    spec.security_groups.push_back(group.text());
  }
  if (instance["rootVolume"].view.exists()) spec.boot_volume = read_volume(instance["rootVolume"]);
  for (const auto& volume : instance["additionalBlockDevices"].items()) {
    spec.extra_volumes.push_back(read_volume(volume));
  }
  InstanceTemplate wanted{{.spec = std::move(spec), .until = Until::running},
                          root["bootstrap"]["dataSecretName"].text()};
  if (const auto address = instance["floatingIP"]; address.view.exists()) {
    lines.insert(address.path);  // It asks for an address even when it is empty.
    wanted.floating_ip = {address["pool"].text(), address["address"].text(),
                          address["network"].text()};
  }
  wanted.canonical_text = fmt::to_string(fmt::join(lines, "\n"));
  return wanted;
}

InstanceTemplate InstanceTemplate::on_network(const std::string& network) const {
  auto placed = *this;
  placed.primary_network = network;
  if (spec.interfaces.empty() && !network.empty()) {
    placed.spec.interfaces.push_back({.network = network});
    placed.canonical_text += "\nprimaryNetwork=" + network;
  }
  return placed;
}

}  // namespace davit::machine
