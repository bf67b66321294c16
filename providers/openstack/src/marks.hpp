#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <davit/cloud/owner_mark.hpp>
#include <davit/core/json.hpp>

// Where an owner mark is kept. Neutron cannot tag a resource as it creates it, so there the mark
// is the description.
namespace davit::openstack {

json::Object mark_as_metadata(const OwnerMark& mark);
std::optional<OwnerMark> mark_in_metadata(json::View metadata);

std::string mark_as_description(const OwnerMark& mark);
std::optional<OwnerMark> mark_in_description(std::string_view description);

/// Whether `shown` has the description that was `sent`, or else its metadata.
bool keeps_mark(const json::Object& sent, json::View shown);

/// A port's name ends in its position in the spec: "worker-3-0".
std::string port_name(std::string_view instance, std::size_t position);
std::optional<int> position_in_port_name(std::string_view name);

/// "<instance>-<suffix>", with the instance's name cut to fit.
std::string dependent_name(std::string_view instance, std::string_view suffix);

}  // namespace davit::openstack
