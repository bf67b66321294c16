#pragma once

#include <davit/cloud/provider_caller.hpp>
#include <davit/kube/api.hpp>

#include "plan.hpp"

// What the controller and its diagnosis read.
namespace davit::route {

/// A lone cloud is always used, so that a missing table shows as an error.
inline bool is_passed_over(const NamedCloud& one) {
  return !one.name.empty() && !why_off(one.cloud).empty();
}

inline Task<std::vector<RouteStatus>> read_table(const Cloud& cloud) {
  return cloud.caller()->call("list_routes", CallKind::reading, &Routes::list_routes);
}

/// From the API server itself, so none that exists now is missing.
inline Task<Nodes> read_nodes(kube::Client client) {
  DAVIT_CO_TRY(auto listed, co_await kube::Api<kube::Node>(std::move(client)).list());
  Nodes nodes;
  for (auto& one : listed) nodes.push_back(std::make_shared<const kube::Node>(std::move(one)));
  co_return nodes;
}

}  // namespace davit::route
