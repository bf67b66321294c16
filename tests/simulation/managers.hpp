#pragma once

#include <array>
#include <memory>

#include <davit/cloud/cloud.hpp>
#include <davit/runtime/manager.hpp>

#include "api_link.hpp"

namespace davit::simulation {

/// Two replicas that run every controller under leader election, and what befalls them.
class Managers {
 public:
  using AddControllers = std::function<void(runtime::Manager&, const Cloud&)>;

  /// With `only`, they run no other controller.
  explicit Managers(KubeWorld& world, AddControllers only = nullptr)
      : world_(&world), only_(std::move(only)) {}

  /// Starts, stops, crashes and cuts off replicas.
  void tick();
  /// Called between any two instants: carries out the crashes that links have asked for, and
  /// checks that there is at most one leader.
  void supervise();

 private:
  struct Process {
    std::shared_ptr<Link> link;
    std::unique_ptr<runtime::Manager> manager;
    testing::EventLoop::Background running;
    bool stopping = false;
    bool led = false;
    TimePoint leads_since;
  };
  struct Replica {
    std::unique_ptr<Process> process;
    TimePoint restarts_at;
  };

  std::unique_ptr<Process> start();
  void end(Replica& replica);

  KubeWorld* world_;
  AddControllers only_;
  std::array<Replica, 2> replicas_;
  int started_ = 0;
  int terms_ = 0;
};

}  // namespace davit::simulation
