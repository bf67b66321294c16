#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/cloud/capabilities.hpp>
#include <davit/core/json.hpp>

// Where an owner mark is kept. Neutron cannot tag a resource as it creates it, so there the mark
// is the description.
namespace davit::openstack {

json::Object mark_as_metadata(const OwnerMark& mark);
std::optional<OwnerMark> mark_in_metadata(json::View metadata);

/// A server's tag, since Nova cannot filter by metadata. It only narrows a search.
std::string mark_as_tag(const OwnerMark& mark);

std::string mark_as_description(const OwnerMark& mark);
std::optional<OwnerMark> mark_in_description(std::string_view description);

/// Whether `shown` has the description that was `sent`, or else its metadata.
bool keeps_mark(const json::Object& sent, json::View shown);

/// A port's name ends in its position in the spec: "worker-3-0". A long instance name is cut, and
/// ends in "...".
std::string port_name(std::string_view instance, std::size_t position);
std::optional<int> position_in_port_name(std::string_view name);

std::string volume_name(std::string_view instance, const VolumeSpec& volume);
/// The ports and volumes that are made for `spec`.
std::vector<PartName> part_names(const InstanceSpec& spec);

}  // namespace davit::openstack
