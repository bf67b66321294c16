#pragma once

#include <functional>

#include <davit/balancer/controllers.hpp>
#include <davit/cloud/load_balancer.hpp>
#include <davit/cloud/provider_caller.hpp>

namespace davit::balancer {

/// Empty if the cloud's load balancers are off, or if it denies the list, which `on_denial` then
/// hears of. Credentials that are only for instances need not have that right.
inline Task<MarkedParts> list_marked_parts(Cloud cloud, OwnerFilter filter,
                                           std::function<void(const Error&)> on_denial) {
  DAVIT_CO_TRY(const auto off, co_await why_off(cloud));
  if (!off.empty()) co_return MarkedParts();
  auto parts = co_await cloud.caller()->call("list_load_balancer_parts", CallKind::reading,
                                             &LoadBalancers::list_load_balancer_parts, filter);
  if (parts || parts.error().code != Code::permission_denied) co_return parts;
  if (on_denial) on_denial(parts.error());
  co_return MarkedParts();
}

}  // namespace davit::balancer
