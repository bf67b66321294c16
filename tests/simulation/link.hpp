#pragma once

#include <memory>
#include <string>

#include "world.hpp"

namespace davit::simulation {

/// What a process shares with its unreliable ways to the cloud, the API server or a store.
struct Link {
  /// Its logs go into the history. A `fragile` process may crash or freeze, and have a wrong clock.
  static std::shared_ptr<Link> make(World& world, std::string who, bool fragile);

  [[nodiscard]] bool is_frozen() const { return world->now() <= *timers_resume; }
  /// Called between a change and its reply.
  void risk_crash() {
    if (fragile && !doomed) doomed = world->strikes(faults::crash_after_change);
  }
  void risk_freeze();
  /// When a reply that is sent now and takes `latency` reaches the process.
  Task<void> await_reply(Duration latency) const;

  World* world = nullptr;
  std::string who;
  Context context;
  /// After a freeze, replies are handled just before this, and timers from then on.
  std::shared_ptr<TimePoint> timers_resume = std::make_shared<TimePoint>();
  /// Until then the API server is out of reach.
  TimePoint cut_until;
  bool fragile = false;
  /// A crash is due.
  bool doomed = false;
};

}  // namespace davit::simulation
