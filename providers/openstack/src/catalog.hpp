#pragma once

#include <string>
#include <string_view>

#include <davit/core/json.hpp>

#include "keystone.hpp"

namespace davit::openstack {

/// Sets the region, the endpoints and the warning of `token`, whose project is known. If the
/// configuration names no region, `earlier_region` is kept while the catalog has it.
Result<void> choose_endpoints(const Config& config, json::View catalog,
                              const std::string& earlier_region, Token& token);

std::string_view without_final_slashes(std::string_view url);

}  // namespace davit::openstack
