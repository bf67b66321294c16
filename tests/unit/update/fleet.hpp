#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <davit/testing/harness.hpp>
#include <davit/testing/kube_matchers.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/update/agent.hpp>
#include <davit/update/controllers.hpp>

#include "node_rollout.hpp"

namespace davit::testing {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using update::NodeRollout;
using update::NodeShadow;
using update::State;

/// What a test may set, and learn, about one simulated machine.
struct Host {
  std::string current = "1";
  std::string available = "2";
  Duration stage_time = 10s;
  /// From the order to reboot until the Node shows as NotReady, and from then until it is back.
  Duration shutdown_time = 5s;
  Duration boot_time = 30s;
  bool stage_fails = false;
  bool healthy = true;

  int stages = 0;
  int reboots = 0;
  /// The version that it is rebooting into.
  std::optional<std::string> booting;
  TimePoint reboot_began;
  EventLoop::Background agent;
};

/// The controllers, and machines that each run an agent. Whatever a test does, it fails if the cap
/// is exceeded or a Node reboots undrained.
class Fleet : public ::testing::Test {
 protected:
  Fleet();

  ApiServer& server() { return harness.server(); }

  /// Adds the Nodes "n1" and up, opted in and with agents.
  void add_hosts(int count);
  void add_node(const std::string& name);
  void start_agent(const std::string& name);
  void add_pod(const std::string& node, bool undisruptable = false);
  /// A merge patch of the NodeRollout's spec.
  void set_policy(std::string_view patch);
  void edit_node(const std::string& name, const std::function<void(kube::Node&)>& change);
  void opt_out(const std::string& name);
  void set_cordon(const std::string& name, bool cordoned);
  Result<void> operate(Task<void> (*action)(kube::Client));

  void run(Duration span);
  [[nodiscard]] bool run_until(const std::function<bool()>& condition, Duration limit = 30min);
  [[nodiscard]] bool run_until_in(const std::string& name, State state);
  /// Until every Node with a shadow runs `version` and is back in service.
  [[nodiscard]] bool run_until_all_on(const std::string& version);

  kube::Node node(const std::string& name);
  bool has_shadow(const std::string& name);
  NodeShadow shadow(const std::string& name);
  NodeRollout rollout();
  update::NodeProgress progress(const std::string& name);
  /// The reason that `davit updates` would show.
  std::string blocker(const std::string& name);
  update::Cause last_failure(const std::string& name);

  update::Options options;
  Harness harness;
  std::map<std::string, Host> hosts;
  std::vector<std::string> reboot_order;
  std::int64_t most_at_once = 0;

 private:
  class HostUpdater;
  void tick();
  void move_on(const std::string& name, Host& host);

  std::int64_t cap_ = 1;
  kube::Cache<NodeShadow> witness_;
  EventLoop::Background witnessing_;
};

}  // namespace davit::testing
