#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include <davit/testing/fake_broker.hpp>

#include "real_site.hpp"

namespace davit::testing {

/// The fake broker behind a server on loopback.
struct LoopbackBroker {
  explicit LoopbackBroker(EventLoop& loop);

  FakeBroker fake;
  /// Requests whose "METHOD URL" contains this wait until it changes. Empty for none.
  std::string stalled;
  std::unique_ptr<http::Server> server;
  EventLoop::Background serving;
};

/// Machines and services together, under a `davit manager` that runs all their controllers.
class Lifecycle : public RealSite {
 protected:
  /// Something about each object, by "Kind/name".
  using Summary = std::map<std::string, std::string>;
  using Describe = std::function<std::string(json::View object)>;

  /// The kinds whose objects own something outside the cluster.
  static constexpr const char* owners = "cloudclusters,machines,serviceinstances,servicebindings";

  void TearDown() override;

  /// The CloudCluster "example", with a bastion.
  static std::string cluster_yaml();
  /// It has a port, a volume and a floating IP.
  static std::string machine_yaml(std::string_view name);
  static std::string instance_yaml(std::string_view name, std::string_view broker);
  /// A broker of its own, its Secret, an instance and a binding, all of that name.
  std::string service_yaml(const std::string& name);
  static void apply(const std::string& yaml) { kube->kubectl({"apply", "-f", "-"}, yaml); }
  static void annotate_all(const std::string& annotation, KubeBed& bed = *kube);
  /// As the manual takes one.
  static std::string back_up();

  [[nodiscard]] ProcessOptions manager_command(const std::string& config,
                                               const Words& flags = {}) const;
  void run_manager(const Words& flags = {}) { manager.emplace(manager_command(kubeconfig, flags)); }
  /// Starts the manager, applies the objects, and waits until each has what it asks for.
  [[nodiscard]] ::testing::AssertionResult bring_up(const std::string& yaml);

  static Summary summarize(const Describe& describe, KubeBed& bed = *kube);
  /// The reason of the condition `Held`, or else "Ready" if the object has all that it asks for.
  static std::string state_of(json::View object);
  /// The providerID, or the id at the broker.
  static std::string id_of(json::View object);
  [[nodiscard]] ::testing::AssertionResult all_become(std::string_view state, KubeBed& bed = *kube);
  [[nodiscard]] ::testing::AssertionResult all_go(KubeBed& bed = *kube);
  /// Deletes every object and waits, and expects nothing to be left outside.
  void delete_everything(KubeBed& bed = *kube);

  /// All that OpenStack and the brokers hold for us. A binding that is made again has another
  /// entry.
  std::set<std::string> outside();
  /// How many requests to deprovision or unbind the brokers have had.
  [[nodiscard]] int broker_deletions() const;

  std::map<std::string, LoopbackBroker> brokers;
};

}  // namespace davit::testing
