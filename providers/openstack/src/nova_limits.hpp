#pragma once

#include <string_view>
#include <vector>

#include <davit/cloud/instance_spec.hpp>

// What Nova's request schemas allow. Nova itself would judge only once the ports and volumes of
// the server had been made.
namespace davit::openstack {

/// The first compute microversion whose create request takes tags.
inline constexpr int tags_microversion = 52;
inline constexpr std::size_t most_tags = 50;

/// The name, metadata and user data.
Result<void> check_nova_limits(const InstanceSpec& spec);

Result<void> check_description(std::string_view description);
Result<void> check_tags(const std::vector<std::string_view>& tags);

}  // namespace davit::openstack
