#pragma once

#include <map>
#include <optional>
#include <string>

#include "kube_world.hpp"

namespace davit::simulation {

inline constexpr std::string_view newest_version = "2";

/// What runs on the instances: a kubelet, a pod, and on some an update agent.
class Hosts {
 public:
  explicit Hosts(KubeWorld& world) : world_(&world) {}

  void tick();
  /// Each Node's readiness is brought up to date at the next tick, also if its host is gone.
  void on_restore();
  /// Reports if more Nodes are out of service for an update than the cap allows.
  void check_update_cap() const;

 private:
  struct Host {
    std::string name;
    std::string provider_id;
    std::string version = "1";
    int boots = 0;
    /// The version that it is rebooting into, and the UID that its Node had then.
    std::optional<std::string> booting;
    std::string booting_node;
    TimePoint goes_down;
    TimePoint comes_up;
    TimePoint silent_until;
    /// Whether its kubelet keeps a Node Ready.
    bool tending = false;
    std::optional<testing::EventLoop::Background> agent;
  };
  class HostUpdater;

  [[nodiscard]] bool kubelet_runs(const std::string& id, Host& host);
  void register_node(const Host& host);
  void tend_node(const std::string& id, Host& host, bool alive);
  void tend_agent(Host& host);

  KubeWorld* world_;
  /// By instance id.
  std::map<std::string, Host> hosts_;
};

}  // namespace davit::simulation
