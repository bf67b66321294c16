#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <davit/runtime/manager.hpp>
#include <davit/testing/api_server.hpp>
#include <davit/testing/fake_broker.hpp>
#include <davit/testing/fake_openstack.hpp>
#include <davit/testing/node_builder.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {

/// Every controller and agent, between the in-memory API server, the fake OpenStack and the
/// fake broker. All that outlasts a manager can be saved, and loaded by a later release.
class World {
 public:
  /// Load a sample under another seed than it was made with, or new ids would repeat its own.
  explicit World(std::uint64_t seed);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  /// The resource of an object that a sample may hold.
  static const kube::Resource& resource_of(std::string_view kind);
  static kube::ObjectKey key_of(json::View object);

  [[nodiscard]] json::Object save() const;
  /// Into a new world. A backup has no statuses, and gets new UIDs in the same cluster.
  void load(json::View sample, bool as_backup = false);

  /// Ends the manager as a crash would, and starts another.
  void restart();
  /// A machine with an agent, on version 1 and offered version 2. It cannot stage "broken".
  void add_host(const std::string& name);
  /// Adds it as a Ready Node. A pool's Machines join by themselves.
  void join(NodeBuilder node);
  void run_for(Duration span);
  /// Until the saved world holds `text`. Throws if it never does.
  void run_until_stored(std::string_view text, Duration step = std::chrono::milliseconds(500));
  void remove_users_objects();

  /// Restarts, lets all work end, and says in sorted lines what is there then. A cloud resource
  /// that was made meanwhile shows "new" for its id.
  std::vector<std::string> outcome();

  Simulation sim;

 private:
  class PresetRandom;
  std::shared_ptr<PresetRandom> uids_;

 public:
  ApiServer server;
  FakeOpenStack cloud;
  FakeBroker broker;
  /// For the managers that start from now on.
  bool elect = false;
  /// As `--cloud` gives it. Empty for a manager with `--cloud-provider`.
  std::string cloud_name;

 private:
  struct Host {
    std::string current = "1";
    /// The version that it is booting into, if any.
    std::string booting;
    std::int64_t boots = 0;
    TimePoint reboot_began;
    EventLoop::Background agent;
  };
  class HostUpdater;

  void start_agent(const std::string& name);
  void join_pooled_machines();
  void act_as_kubelets();
  void load_broker(json::View requests);
  void load_cloud(json::View sample);
  void load_item(const std::string& collection, json::View item, json::View sample);
  void load_object(json::View saved, bool as_backup);
  void advance_to(json::View timestamp);

  std::map<std::string, Host> hosts_;
  std::unique_ptr<runtime::Manager> manager_;
  EventLoop::Background running_;
};

}  // namespace davit::testing
