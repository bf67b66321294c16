#pragma once

#include <memory>

#include "hosts.hpp"
#include "kube_world.hpp"

namespace davit::simulation {

/// How long the API server is down for a restore, if the run has one. Turns off the faults that no
/// restored object could cope with.
std::optional<Duration> draw_restore(KubeWorld& world);

/// In some runs the API server is lost, and comes back from a snapshot under running managers.
/// The users then repeat the changes that they made after the snapshot.
class Restore {
 public:
  Restore(KubeWorld& world, Hosts& hosts);

  /// Perhaps takes the snapshot. A write is the best time, as some phases last for only one.
  void on_write(json::View before, json::View after);
  void tick();

  [[nodiscard]] bool under_way() const { return stage_ != Stage::over; }
  /// They wait from the outage until the managers have seen every restored object.
  [[nodiscard]] bool users_wait() const;

 private:
  enum class Stage { before_snapshot, after_snapshot, outage, restored, aftermath, over };

  void enter(Stage stage, Duration length);
  void take_snapshot();
  void restore();
  [[nodiscard]] bool every_object_has_a_finalizer() const;

  KubeWorld* world_;
  Hosts* hosts_;
  Stage stage_ = Stage::over;
  TimePoint stage_ends_;
  Duration outage_{};
  std::shared_ptr<const testing::ApiServer::Snapshot> snapshot_;
};

}  // namespace davit::simulation
