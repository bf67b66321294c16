#include <algorithm>
#include <map>

#include <davit/core/text.hpp>
#include <davit/fake/provider.hpp>
#include <davit/node/controllers.hpp>
#include <davit/node/names.hpp>
#include <davit/testing/api_server.hpp>
#include <davit/testing/simulation.hpp>

#include "demo_pool.hpp"
#include "output.hpp"
#include "subcommands.hpp"

namespace davit::command {
namespace {

constexpr std::size_t most_nodes_shown = 10;
constexpr int injected_conflicts = 3;

std::vector<std::string> node_row(const kube::Node& node) {
  std::vector<std::string> addresses;
  addresses.reserve(node.status.addresses.size());
  for (const auto& entry : node.status.addresses) addresses.push_back(entry.address);
  std::vector<std::string> taints;
  taints.reserve(node.spec.taints.size());
  for (const auto& taint : node.spec.taints) {
    taints.push_back(taint.key.substr(taint.key.rfind('/') + 1));
  }
  const auto label = [&](std::string_view key) {
    return std::string(kube::value_of(node.metadata.labels, key));
  };
  return {node.metadata.name,      node.spec.provider_id,      label(node::instance_type_label),
          label(node::zone_label), text::join(addresses, ","), text::join(taints, ",")};
}

/// The real controllers between the in-memory API server and the fake cloud, on virtual time.
class Demo {
 public:
  explicit Demo(std::ostream& out) : out_(&out) {
    provider_->behaviour().latency = std::chrono::milliseconds(50);
    server_.set_latency(std::chrono::milliseconds(2));
    const Cloud cloud(simulation_.context(), provider_);
    node::add_init_controller(manager_, cloud);
    node::add_sync_controller(manager_, cloud);
    node::add_lifecycle_controller(manager_, cloud);
  }

  Result<void> run(std::size_t count) {
    register_nodes(count);
    show_nodes("Before: kubelets have registered these Nodes.");
    inject_conflicts();
    const auto running = simulation_.start(manager_.run());
    simulation_.run_for(std::chrono::minutes(1));
    show_nodes(
        fmt::format("After: the manager has run, while another writer got in its way {} times.",
                    std::ranges::count(server_.calls(), 409, &testing::ApiCall::status)));
    show_calls();
    const auto waiting = std::ranges::count_if(server_.list<kube::Node>(), [](const auto& node) {
      return node.has_taint(node::uninitialized_taint);
    });
    if (waiting > 0) return fail(Code::internal, "{} Nodes were not initialized", waiting);
    if (count >= 3) lose_instances();
    return ok();
  }

 private:
  void register_nodes(std::size_t count) {
    for (std::size_t number = 1; number <= count; ++number) {
      const auto name = fmt::format("worker-{:0{}}", number, std::to_string(count).size());
      instances_.push_back(provider_->add_instance(name));
      server_.add(kube::Node{.metadata = {.name = name},
                             .spec = {.taints = {{.key = std::string(node::uninitialized_taint),
                                                  .effect = "NoSchedule"}}},
                             .status = {.readiness = kube::Readiness::ready}});
    }
  }

  void inject_conflicts() {
    const auto write_first = [this](const testing::ApiCall& call) {
      server_.edit<kube::Node>(call.key, [](kube::Node& node) {
        node.metadata.annotations["example.com/heartbeat"] += ".";
      });
    };
    server_.inject({.match = {.verb = "patch", .resource = "nodes"},
                    .kind = testing::ApiFault::Kind::pass,
                    .before = write_first,
                    .times = injected_conflicts});
  }

  void lose_instances() {
    const auto& stopped = instances_[0];
    const auto& deleted = instances_[1];
    provider_->edit_instance(stopped.identifier().id,
                             [](auto& fields) { fields.state = InstanceState::stopped; });
    provider_->erase_instance(deleted.identifier().id);
    for (const auto& name : {stopped.name(), deleted.name()}) {
      server_.edit<kube::Node>({.name = name}, [](kube::Node& node) {
        node.status.readiness = kube::Readiness::unknown;
      });
    }
    simulation_.run_for(std::chrono::minutes(3));
    show_nodes(fmt::format(
        "Three simulated minutes after {}'s instance stopped and {}'s was deleted:", stopped.name(),
        deleted.name()));
  }

  void show_nodes(std::string_view heading) const {
    const auto nodes = server_.list<kube::Node>();
    const auto shown = std::min(nodes.size(), most_nodes_shown);
    Table table{{"NODE", "PROVIDER ID", "TYPE", "ZONE", "ADDRESSES", "TAINTS"}};
    for (std::size_t at = 0; at < shown; ++at) table.push_back(node_row(nodes[at]));
    *out_ << heading << "\n\n";
    print_table(*out_, table);
    if (shown < nodes.size()) *out_ << "... and " << nodes.size() - shown << " more\n";
    *out_ << '\n';
  }

  void show_calls() const {
    std::map<std::pair<std::string, std::string>, int> counts;
    for (const auto& call : provider_->calls()) {
      ++counts[{"cloud", std::string(to_string(call.operation))}];
    }
    for (const auto& call : server_.calls()) {
      const auto* outcome = call.status == 409 ? " (conflict)" : "";
      ++counts[{"kubernetes", fmt::format("{} {}{}", call.verb, call.resource, outcome)}];
    }
    Table table{{"SERVER", "CALL", "COUNT"}};
    for (const auto& [call, count] : counts) {
      table.push_back({call.first, call.second, std::to_string(count)});
    }
    *out_ << "The calls made. A conflict re-reads the Node, and never asks the cloud again.\n\n";
    print_table(*out_, table);
    *out_ << '\n';
  }

  std::ostream* out_;
  testing::Simulation simulation_;
  testing::ApiServer server_{simulation_.context()};
  std::shared_ptr<fake::FakeProvider> provider_ =
      std::make_shared<fake::FakeProvider>(simulation_.context());
  runtime::Manager manager_{server_.client("davit")};
  std::vector<InstanceStatus> instances_;
};

Task<void> run_demo(Session& session, std::size_t nodes) {
  DAVIT_CO_CHECK(Demo(session.out).run(nodes));
  co_return show_pool_healing(session.out);
}

}  // namespace

void declare_demo(const Flags& davit) {
  constexpr std::size_t most_nodes = 20'000;
  const auto nodes = std::make_shared<std::size_t>(5);
  davit
      .subcommand("demo", "Run the controllers on a cluster and a cloud in memory",
                  [nodes](Session& session) { return run_demo(session, *nodes); })
      .count("--nodes", *nodes, "How many Nodes join", 1, most_nodes);
}

}  // namespace davit::command
