#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <davit/kube/crd.hpp>
#include <davit/kube/node.hpp>
#include <davit/machine/names.hpp>
#include <davit/pool/names.hpp>
#include <davit/runtime/conditions.hpp>
#include <davit/testing/harness.hpp>

namespace davit::testing {

using namespace std::chrono_literals;
using machine::machine_resource;
using pool::deployment_resource;
using pool::health_check_resource;
using pool::set_resource;

struct SeenMachine {
  static constexpr kube::Resource resource = machine_resource;
  DAVIT_RESOURCE(SeenMachine);
  kube::ObjectMeta metadata;
  json::Object DAVIT_FIELD(spec);
  std::string provider_id, zone, flavor;
  bool available = false;

  Result<void> after_read(json::View view);
};

/// The controllers of pools and Machines in a `Harness`, with a kubelet on each instance. It sees
/// every change of a Machine, at a cost that does not grow with their number.
class PoolSite {
 public:
  PoolSite();

  /// All are in the namespace "default". `spec` is a merge patch of the usual one.
  void add_pool(int replicas, std::string_view spec = "{}", const std::string& name = "web");
  /// `add_pool`, and waits until it is Ready. The counts then start anew.
  void add_ready_pool(int replicas, std::string_view spec = "{}");
  void add(const kube::Resource& kind, const std::string& name, std::string_view object);
  void patch(const kube::Resource& kind, const std::string& name, std::string_view patch);
  void remove(const kube::Resource& kind, const std::string& name);
  void edit_pool(std::string_view spec);
  void scale(int replicas) { edit_pool(fmt::format(R"({{"replicas": {}}})", replicas)); }
  void set_flavor(std::string_view flavor);
  void annotate(const std::string& machine, std::string_view key);
  void set_readiness(const std::string& node, kube::Readiness readiness);

  [[nodiscard]] json::Document read(const kube::Resource& kind, const std::string& name) const;
  /// The condition `Ready`. It is empty unless it is about the object's present spec.
  [[nodiscard]] runtime::Condition state(const kube::Resource& kind = deployment_resource,
                                         const std::string& name = "web") const;
  [[nodiscard]] bool becomes(std::string_view reason, Duration limit = 1h);
  [[nodiscard]] std::vector<SeenMachine> machines() const { return server.list<SeenMachine>(); }
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] std::map<std::string, int> count_by(std::string SeenMachine::* property) const;
  /// The manager's, watches aside.
  [[nodiscard]] int requests() const;

  struct Counts {
    int created = 0;
    int deleted = 0;
    int most = 0;
    int fewest_available = 0;
  };
  void restart_counts() { counts = {.most = total, .fewest_available = available}; }

  Harness harness;
  Simulation& sim = harness.simulation();
  ApiServer& server = harness.server();
  fake::FakeProvider& cloud = harness.provider();
  /// A Node of this flavor never joins.
  std::string broken_flavor = "broken";
  Counts counts;
  int total = 0;
  int available = 0;

 private:
  void note(const SeenMachine* before, const SeenMachine* after);
  void boot(const SeenMachine& machine);

  kube::Cache<SeenMachine> seen_{server.client("site")};
  std::vector<std::unique_ptr<Alarm>> boots_;
  EventLoop::Background watching_;
};

}  // namespace davit::testing
