#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <davit/core/secret.hpp>
#include <davit/http/message.hpp>

#include "service.hpp"

namespace davit::openstack {

/// A reply that is no success.
struct Refusal {
  int status = 0;
  /// The service's name for the error: "itemNotFound", "OverQuota". Empty from a proxy.
  std::string kind;
  /// Its message as sent, in any language, which may echo a secret. Show `error` instead.
  std::string words;
  /// False if the body is not in the service's form, so that a proxy may have answered.
  bool from_service = false;
  /// Never `Code::not_found`: only the caller knows whether a 404 is about its subject.
  Error error;

  /// Whether `words` hold `identifier` as a whole word.
  [[nodiscard]] bool names(std::string_view identifier) const;
};

/// `exchange` names the request, such as "GET https://nova/v2.1/servers".
Refusal read_refusal(Service service, std::string_view exchange, const http::Response& response,
                     WallTime now, const std::vector<Secret>& secrets);

}  // namespace davit::openstack
