#pragma once

#include <memory>
#include <string>

#include "world.hpp"

// The unreliable ways from a process to the API server and to the cloud.
namespace davit::simulation {

/// What a process shares with its links.
struct Link {
  World* world = nullptr;
  std::string who;
  Duration skew{};
  /// Until then the API server is out of reach.
  TimePoint cut_until;
  /// Whether a link may ask for a crash, and whether one has.
  bool fragile = false;
  bool doomed = false;

  [[nodiscard]] bool is_cut() const { return world->api_is_down || world->now() < cut_until; }

  /// Called between a change and its reply.
  void risk_crash() {
    if (fragile && !doomed) doomed = world->strikes(faults::crash_after_change);
  }
};

kube::Client connect_to_api(const std::shared_ptr<Link>& link);
/// It also reports a call that would change what its caller must leave alone.
std::shared_ptr<Provider> connect_to_cloud(std::shared_ptr<Link> link);

}  // namespace davit::simulation
