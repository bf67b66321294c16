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

/// Holds a digest of what was asked for, by which a volume is known again. What Cinder reports
/// would not do: it names a type that was given by id, and a backend may round the size up.
inline constexpr std::string_view request_metadata_key = "davit-request";

/// Holds a digest of the name that a server or a volume was made with. A copy under another name
/// takes it along, and so gives itself away.
inline constexpr std::string_view name_metadata_key = "davit-name";

json::Object mark_as_metadata(const OwnerMark& mark);
/// The same, for a new server or volume of that name.
json::Object mark_as_metadata(const OwnerMark& mark, std::string_view name);
/// False if it has no such digest, like what release 0.1 made.
bool has_another_name(json::View resource);
/// With no digest, only a root volume's name can be told without the spec.
bool may_be_copied_volume(json::View volume);
std::optional<OwnerMark> mark_in_metadata(json::View metadata);

/// A server's tag, since Nova cannot filter by metadata. It only narrows a search.
std::string mark_as_tag(const OwnerMark& mark);

std::string mark_as_description(const OwnerMark& mark);
std::optional<OwnerMark> mark_in_description(std::string_view description);

/// The most bytes of a name or a description.
inline constexpr std::size_t longest_name = 255;

/// What belongs to a load balancer has upstream's description, and the mark at its end. That is no
/// mark to `mark_in_description`, so it never passes for an instance's.
std::string with_mark_as_suffix(std::string_view description, const OwnerMark& mark);
std::optional<OwnerMark> mark_in_suffix(std::string_view description);
std::string without_mark_suffix(std::string_view description);

/// A port's name ends in its position in the spec: "worker-3-0". A long instance name is cut, and
/// ends in "...".
std::string port_name(std::string_view instance, std::size_t position);
std::optional<int> position_in_port_name(std::string_view name);

std::string volume_name(std::string_view instance, const VolumeSpec& volume);
/// The boot volume first.
std::vector<VolumeSpec> volumes_of(const InstanceSpec& spec);
/// The ports and volumes that are made for `spec`.
std::vector<PartName> part_names(const InstanceSpec& spec);

}  // namespace davit::openstack
