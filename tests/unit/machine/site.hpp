#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <davit/kube/node.hpp>
#include <davit/kube/pod.hpp>
#include <davit/machine/controllers.hpp>
#include <davit/runtime/conditions.hpp>
#include <davit/testing/harness.hpp>
#include <davit/testing/matchers.hpp>

#include "support/json.hpp"

namespace davit::testing {

using namespace std::chrono_literals;
using fake::Fault;
using fake::Operation;
using machine::cluster_resource;
using machine::machine_resource;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

inline constexpr std::string_view plain_instance =
    R"({"instance": {"image": "os", "flavor": "small"}})";
/// Two ports, two volumes and a floating IP.
inline constexpr std::string_view full_instance = R"({"instance": {
    "image": "os", "flavor": "small", "ports": [{"network": "storage"}, {"network": "main"}],
    "rootVolume": {"sizeGiB": 10}, "additionalBlockDevices": [{"name": "data", "sizeGiB": 5}],
    "floatingIP": {}}})";

/// A Machine or a CloudCluster of the namespace "default", as its user sees it.
class Handle {
 public:
  Handle(ApiServer server, kube::Resource resource, std::string name);

  [[nodiscard]] bool exists() const;
  [[nodiscard]] json::Object object() const;
  /// By JSON pointer. Empty if missing.
  [[nodiscard]] std::string text(std::string_view pointer) const;
  /// An empty one if there is none.
  [[nodiscard]] runtime::Condition condition(std::string_view type) const;
  [[nodiscard]] std::string reason(std::string_view type) const { return condition(type).reason; }

  void patch(std::string_view patch);
  void annotate(std::string_view key, bool present = true);
  void remove();
  /// Removes it although it has finalizers, as the loss of etcd would.
  void lose();

 private:
  ApiServer server_;
  kube::Resource resource_;
  kube::ObjectKey key_;
};

/// The two controllers in a `Harness`, with what their tests often do.
class Site {
 public:
  Site();

  /// A new process, which remembers nothing.
  void start(kube::ClientOptions options = {});
  void crash() { harness.restart(); }
  void restart();

  Handle add_cluster(std::string_view spec = R"({"primaryNetwork": "main"})",
                     const std::string& name = "prod");
  /// Of the cluster "prod".
  Handle add_machine(const std::string& name, std::string_view spec = plain_instance);
  /// What a backup tool or `kubectl create` makes of a saved object.
  Handle add_saved(const kube::Resource& resource, json::Object saved);
  /// Starts the controllers, and gives a Machine "worker" that runs as the Ready Node "node-1".
  Handle add_running_machine(std::string_view spec = plain_instance);

  kube::Node add_node(const std::string& name, const std::string& provider_id = "");
  void edit_node(const std::function<void(kube::Node&)>& change);
  [[nodiscard]] std::optional<kube::Node> node() const;
  /// On "node-1", with the label "app" set to its name.
  void add_pod(const std::string& name, const std::function<void(kube::Pod&)>& change = nullptr);
  /// Allows no disruption of the pod of that name.
  void add_budget(const std::string& name, const std::string& pod);
  void remove_budget(const std::string& name);
  /// What a kubelet does for evicted pods.
  void finish_terminating_pods();

  [[nodiscard]] bool await_reason(const Handle& object, std::string_view type,
                                  std::string_view reason, Duration limit = 10min);
  [[nodiscard]] bool await_ready(const Handle& object);
  [[nodiscard]] bool await_removal(const Handle& object, Duration limit = 10min);

  /// The name of every instance, port, volume and floating IP.
  [[nodiscard]] std::vector<std::string> cloud_contents() const;
  /// The id of the first port, volume or floating IP of that name.
  [[nodiscard]] std::string id_of(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> cloud_ids() const;
  [[nodiscard]] std::vector<std::string> event_reasons() const;

  Harness harness;
  Simulation& sim = harness.simulation();
  ApiServer& server = harness.server();
  std::shared_ptr<fake::FakeProvider> cloud = harness.shared_provider();
};

class SiteTest : public ::testing::Test, public Site {};

}  // namespace davit::testing
