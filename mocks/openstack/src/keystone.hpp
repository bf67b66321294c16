#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "exchange.hpp"

namespace davit::testing::fake_openstack {

Response unauthorized();

class Keystone {
 public:
  /// `origin` is where the catalog points.
  Response log_in(const Store& store, json::View body, std::string_view origin);
  std::string issue_token(const Store& store);
  /// Empty unless the request bears a valid token.
  [[nodiscard]] std::optional<std::string> project_of(const http::Request& request,
                                                      TimePoint now) const;
  void revoke_tokens() { tokens_.clear(); }

 private:
  struct Grant {
    std::string project;
    TimePoint expires;
  };

  std::map<std::string, Grant, std::less<>> tokens_;
  std::size_t issued_ = 0;
};

}  // namespace davit::testing::fake_openstack
