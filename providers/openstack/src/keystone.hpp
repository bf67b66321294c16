#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/instance_identifier.hpp>
#include <davit/kit/rest.hpp>
#include <davit/openstack/config.hpp>

#include "service.hpp"

namespace davit::openstack {

/// What Keystone grants.
struct Token {
  Secret value;
  Scope scope;
  std::string user_name;
  std::string project_name;
  std::vector<std::string> roles;
  /// Each with its API version and no final slash. Compute is always there.
  std::map<Service, std::string> endpoints;
  /// Empty if Keystone states no expiry that lies ahead.
  std::optional<Duration> lifetime;
  /// Set if the region was chosen among several.
  std::string warning;
};

/// ".../v3", from any spelling of `auth_url`.
Result<std::string> identity_endpoint(std::string_view auth_url);

/// Relative to `identity_endpoint`.
kit::Call login_call(const Config& config);
/// `earlier_region` is that of the login that this one renews, if any.
Result<Token> read_token(const Config& config, const http::Response& response, WallTime now,
                         const std::string& earlier_region);

/// Sets the region, the endpoints and the warning of `token`, whose project is known. If the
/// configuration names no region, `earlier_region` is kept while the catalog has it.
Result<void> choose_endpoints(const Config& config, json::View catalog,
                              const std::string& earlier_region, Token& token);

inline std::string_view without_final_slashes(std::string_view url) {
  return url.substr(0, url.find_last_not_of('/') + 1);
}

/// The password, secret or token that logs in.
const Secret& credential_of(const Config& config);

}  // namespace davit::openstack
