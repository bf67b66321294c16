#pragma once

#include <vector>

#include <davit/cloud/routes.hpp>
#include <davit/testing/mock_provider.hpp>

namespace davit::testing {

/// Its routes are on.
class MockRouteProvider : public MockProvider, public Routes {
 public:
  MockRouteProvider();
  ~MockRouteProvider() override;

  MOCK_METHOD(Task<std::vector<RouteStatus>>, list_routes, (), (override));
  MOCK_METHOD(Task<RouteResults>, add_routes, (std::vector<Route> routes), (override));
  MOCK_METHOD(Task<RouteResults>, remove_routes, (std::vector<Route> routes), (override));
};

}  // namespace davit::testing
