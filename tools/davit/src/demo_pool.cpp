#include "demo_pool.hpp"

#include <set>

#include <davit/fake/provider.hpp>
#include <davit/kube/node.hpp>
#include <davit/machine/controllers.hpp>
#include <davit/pool/controllers.hpp>
#include <davit/runtime/conditions.hpp>
#include <davit/testing/api_server.hpp>
#include <davit/testing/simulation.hpp>

#include "output.hpp"

namespace davit::command {
namespace {

class PoolDemo {
 public:
  explicit PoolDemo(std::ostream& out) : out_(&out) {
    server_.install(machine::machine_resource);
    server_.install(pool::set_resource);
    add(machine::cluster_resource, "{}");
    add(pool::deployment_resource,
        R"({"clusterName": "workers", "replicas": 3, "failureDomains": ["a", "b", "c"],
            "template": {"spec": {"instance": {"image": "os", "flavor": "small"}}}})");
    add(pool::health_check_resource, R"({"clusterName": "workers", "selector": {},
        "unhealthyConditions": [{"type": "Ready", "status": "Unknown", "timeout": "5m"}]})");
    const Cloud cloud(simulation_.context(), provider_);
    machine::add_machine_controller(manager_, cloud);
    machine::add_cluster_controller(manager_, cloud);
    pool::add_controllers(manager_);
  }

  Result<void> run() {
    const auto running = simulation_.start(manager_.run());
    run_kubelets(1);
    if (joined_.empty()) return fail(Code::internal, "the pool made no Machine");
    const auto sick = *joined_.begin();
    server_.edit<kube::Node>(
        {sick}, [](kube::Node& node) { node.status.readiness = kube::Readiness::unknown; });
    run_kubelets(1);
    show(fmt::format("A pool of three has a health check, and the Node {} falls silent.", sick));
    run_kubelets(6);
    show("Six simulated minutes later, its Machine has been drained, deleted and replaced:");
    if (!server_.find<kube::Node>({sick})) return ok();
    return fail(Code::internal, "the pool did not replace {}", sick);
  }

 private:
  void add(const kube::Resource& kind, std::string_view spec) {
    server_.install(kind);
    const auto document = json::Document::parse(spec).value();
    server_.add_json(kind, {{"metadata", kube::ObjectMeta{"workers", "default"}.to_json()},
                            {"spec", document.root().to_value()}});
  }

  void run_kubelets(int minutes) {
    for (int half_minutes = 0; half_minutes < 2 * minutes; ++half_minutes) {
      simulation_.run_for(std::chrono::seconds(30));
      for (const auto& instance : provider_->instances()) {
        if (!joined_.insert(instance.name()).second) continue;
        server_.add(kube::Node{.metadata = {.name = instance.name()},
                               .spec = {.provider_id = instance.identifier().provider_id()},
                               .status = {.readiness = kube::Readiness::ready}});
      }
    }
  }

  void show(std::string_view heading) const {
    Table table{{"MACHINE", "ZONE", "PROVIDER ID", "STATE"}};
    for (const auto& object : server_.list_json(machine::machine_resource)) {
      const auto document = json::Document::parse(json::write(object)).value();
      const auto machine = document.root();
      const auto conditions = runtime::Conditions::from_json(machine["status"]["conditions"]);
      const auto* ready = conditions.find("Ready");
      table.push_back({machine["metadata"]["name"].text(), machine["spec"]["failureDomain"].text(),
                       machine["spec"]["providerID"].text(), ready ? ready->reason : ""});
    }
    print_table(*out_ << heading << "\n\n", table);
    *out_ << '\n';
  }

  std::ostream* out_;
  testing::Simulation simulation_;
  testing::ApiServer server_{simulation_.context()};
  std::shared_ptr<fake::FakeProvider> provider_ =
      std::make_shared<fake::FakeProvider>(simulation_.context());
  runtime::Manager manager_{server_.client("davit")};
  std::set<std::string> joined_;
};

}  // namespace

Result<void> show_pool_healing(std::ostream& out) { return PoolDemo(out).run(); }

}  // namespace davit::command
