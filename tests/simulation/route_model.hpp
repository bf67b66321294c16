#pragma once

#include <memory>
#include <set>
#include <string>

namespace davit::fake {
class FakeProvider;
}
namespace davit::testing {
class FakeEc2;
class FakeOpenStack;
}  // namespace davit::testing

namespace davit::simulation {

/// A route, or the leave for its traffic to pass at the next hop, such as an allowed address pair.
struct RouteEntry {
  std::string destination;
  std::string hop;
  bool is_permit = false;

  friend auto operator<=>(const RouteEntry&, const RouteEntry&) = default;
};

/// One cloud's route table: its truth, and what other users can do to it.
class RouteModel {
 public:
  virtual ~RouteModel() = default;

  virtual std::set<RouteEntry> entries() = 0;
  virtual std::string address_of(const std::string& instance) = 0;
  /// What a route names, for a Node of that instance and address.
  [[nodiscard]] virtual std::string hop_of(const std::string& /*instance*/,
                                           const std::string& address) const {
    return address;
  }

  /// A cloud that keeps no permits apart from its routes passes over one.
  virtual void add(const RouteEntry& entry) = 0;
  virtual void erase(const RouteEntry& entry) = 0;
};

/// The router that the OpenStack provider is configured with.
inline constexpr const char* router_id = "router";

// Each gives the cloud its table, so call it before any provider is connected.
std::unique_ptr<RouteModel> make_route_model(std::shared_ptr<fake::FakeProvider> cloud);
std::unique_ptr<RouteModel> make_route_model(testing::FakeOpenStack cloud, bool atomic);
std::unique_ptr<RouteModel> make_route_model(testing::FakeEc2 cloud);

}  // namespace davit::simulation
