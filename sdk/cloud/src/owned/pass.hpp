#pragma once

#include <davit/cloud/owned/engine.hpp>

#include "../direct_calls.hpp"
#include "memory.hpp"

namespace davit::owned {

Times times_of(const ProviderCaller& caller, const EngineOptions& options = {},
               std::optional<TimePoint> asked = std::nullopt);

/// What the calls of one engine share.
struct Shared {
  davit::detail::SharedCaller caller;
  EngineOptions options;
  Semaphore creates;
  /// Of the last create, if it failed in passing. It tells those that wait why turns are slow.
  std::string last_outage;

  [[nodiscard]] Times times(std::optional<TimePoint> asked = std::nullopt) const {
    return times_of(*caller, options, asked);
  }
};

/// One call of the engine: it observes, asks the rules, saves and sends. It works on the record in
/// `memory`, whose turn its caller holds.
class Pass {
 public:
  /// Without `save` it changes nothing. Parts that are made after `horizon` are not looked at.
  Pass(Shared& shared, Driver& driver, Memory& memory, Save save,
       WallTime horizon = WallTime::max())
      : shared_(&shared),
        driver_(&driver),
        memory_(&memory),
        save_(std::move(save)),
        horizon_(horizon) {}

  Task<Progress> run(Goal goal);
  /// Unless that is stored already, or a save has failed.
  Task<void> save_result();

 private:
  Task<Progress> ensure();
  Task<Progress> ensure_removed();
  Task<void> observe(Goal goal);
  /// Gives a reason if the wait for a turn to create is long.
  Task<std::optional<Progress>> take_turn();
  Task<Step::Reply> send(const Step& step);
  /// Gives the cloud's words if one of them cannot go yet.
  Task<std::optional<Progress>> remove(std::vector<Part> parts);
  Task<void> save();
  [[nodiscard]] std::optional<Progress> hold_back(std::string_view change) const;
  [[nodiscard]] const Context& context() const { return shared_->caller->context(); }

  Shared* shared_;
  Driver* driver_;
  Memory* memory_;
  Save save_;
  WallTime horizon_;
  Semaphore::Permit turn_;
  Times times_;
  Facts facts_;
  bool save_failed_ = false;
  bool removal_is_due_ = false;
};

}  // namespace davit::owned
