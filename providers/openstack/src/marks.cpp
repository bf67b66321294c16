#include "marks.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

namespace davit::openstack {
namespace {

constexpr std::string_view cluster_metadata_key = "davit-cluster";
constexpr std::string_view owner_metadata_key = "davit-owner";

std::optional<OwnerMark> mark_if_valid(std::string_view cluster, std::string_view owner) {
  if (cluster.empty()) return std::nullopt;
  OwnerMark mark{.cluster = std::string(cluster), .owner = std::string(owner)};
  if (!mark.validate()) return std::nullopt;
  return mark;
}

std::string dependent_name(std::string_view instance, std::string_view suffix) {
  constexpr std::size_t longest_instance = 190;
  constexpr std::size_t longest_suffix = 64;
  return fmt::format("{}-{}", text::abbreviate(instance, longest_instance),
                     text::abbreviate(suffix, longest_suffix));
}

}  // namespace

json::Object mark_as_metadata(const OwnerMark& mark) {
  return {{cluster_metadata_key, mark.cluster}, {owner_metadata_key, mark.owner}};
}

json::Object mark_as_metadata(const OwnerMark& mark, std::string_view name) {
  auto metadata = mark_as_metadata(mark);
  metadata[name_metadata_key] = text::stable_hash(text::trim(name));  // A service may trim it.
  return metadata;
}

bool has_another_name(json::View resource) {
  const auto digest = resource["metadata"][name_metadata_key].as_string();
  return digest && *digest != text::stable_hash(text::trim(resource["name"].text()));
}

bool may_be_copied_volume(json::View volume) {
  if (volume["metadata"][name_metadata_key].exists()) return has_another_name(volume);
  return !volume["name"].text().ends_with(volume_name("", {}));
}

std::optional<OwnerMark> mark_in_metadata(json::View metadata) {
  return mark_if_valid(metadata[cluster_metadata_key].text(), metadata[owner_metadata_key].text());
}

std::string mark_as_tag(const OwnerMark& mark) {
  return "davit-" + text::stable_hash(mark_as_description(mark));
}

std::string mark_as_description(const OwnerMark& mark) {
  return fmt::format("davit:{}:{}", mark.cluster, mark.owner);
}

std::optional<OwnerMark> mark_in_description(std::string_view description) {
  const auto parts = text::split(description, ':');
  if (parts.size() != 3 || parts[0] != "davit") return std::nullopt;
  return mark_if_valid(parts[1], parts[2]);
}

std::string with_mark_as_suffix(std::string_view description, const OwnerMark& mark) {
  const auto suffix = fmt::format(" [{}]", mark_as_description(mark));
  return text::abbreviate(description, longest_name - suffix.size()) + suffix;
}

std::optional<OwnerMark> mark_in_suffix(std::string_view description) {
  const auto start = description.rfind(" [");
  if (start == std::string_view::npos || !description.ends_with(']')) return std::nullopt;
  return mark_in_description(description.substr(start + 2, description.size() - start - 3));
}

std::string without_mark_suffix(std::string_view description) {
  const auto end = mark_in_suffix(description) ? description.rfind(" [") : description.size();
  return std::string(description.substr(0, end));
}

std::string port_name(std::string_view instance, std::size_t position) {
  return dependent_name(instance, std::to_string(position));
}

std::optional<int> position_in_port_name(std::string_view name) {
  return text::parse_number<int>(name.substr(name.rfind('-') + 1));
}

std::string volume_name(std::string_view instance, const VolumeSpec& volume) {
  return dependent_name(instance, volume.name.empty() ? "root" : volume.name);
}

std::vector<VolumeSpec> volumes_of(const InstanceSpec& spec) {
  auto volumes = spec.extra_volumes;
  if (spec.boot_volume) volumes.insert(volumes.begin(), *spec.boot_volume);
  return volumes;
}

std::vector<PartName> part_names(const InstanceSpec& spec) {
  std::vector<PartName> parts;
  // With no interface, the server gets a port on the project's only network.
  for (std::size_t at = 0; at < std::max<std::size_t>(spec.interfaces.size(), 1); ++at) {
    parts.push_back({ResourceKind::port, port_name(spec.name, at)});
  }
  for (const auto& volume : volumes_of(spec)) {
    parts.push_back({ResourceKind::volume, volume_name(spec.name, volume)});
  }
  return parts;
}

}  // namespace davit::openstack
