#pragma once

#include <memory>
#include <string>
#include <utility>

#include <davit/core/metrics.hpp>
#include <davit/runtime/events.hpp>

#include "shadow_decision.hpp"

namespace davit::update {

/// Tells of the steps of an update, on the shadow's Node if that still exists.
class ShadowEvents {
 public:
  ShadowEvents(std::shared_ptr<runtime::EventRecorder> events, std::shared_ptr<Metrics> metrics)
      : events_(std::move(events)), metrics_(std::move(metrics)) {}

  /// `step.spec` has been written over that of `seen`.
  void spec_written(const Step& step, const NodeAndShadow& seen) const;
  void shadow_deleted(const NodeAndShadow& seen) const;

 private:
  void state_changed(const Step& step, const NodeAndShadow& seen) const;
  void tell(const NodeAndShadow& seen, runtime::EventType type, std::string reason,
            std::string message) const;

  std::shared_ptr<runtime::EventRecorder> events_;
  std::shared_ptr<Metrics> metrics_;
};

}  // namespace davit::update
