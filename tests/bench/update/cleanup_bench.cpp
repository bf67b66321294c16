// What the clean-up costs when every second Node opts out at once, the in-memory API server's work
// included. Given a number of Nodes, it makes that one run, for an instruction counter: see
// docs/performance.md.

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <exception>
#include <iostream>
#include <stdexcept>

#include <davit/kube/node.hpp>
#include <davit/testing/api_server.hpp>
#include <davit/testing/simulation.hpp>
#include <davit/update/controllers.hpp>

namespace davit::testing {
namespace {

struct Cost {
  double cpu_seconds = 0;
  int requests = 0;
};

Cost measure(int nodes) {
  constexpr std::chrono::seconds ample(30);
  Simulation simulation;
  auto context = simulation.context();
  context.log = make_null_logger();
  ApiServer server(context);
  server.install(update::shadow_resource);
  server.install(update::rollout_resource);
  const auto name = [](int number) { return fmt::format("node-{}", number); };
  for (int number = 0; number < nodes; ++number) {
    server.add(
        kube::Node{.metadata = {.name = name(number),
                                .labels = {{std::string(update::default_opt_in_label), "1"}}}});
  }
  runtime::Manager manager(server.client("manager"));
  update::add_controllers(manager);
  const auto running = simulation.start(manager.run());
  simulation.run_for(ample / 2);

  for (int number = 0; number < nodes; number += 2) {
    server.edit<kube::Node>({.name = name(number)},
                            [](kube::Node& node) { node.metadata.labels.clear(); });
  }
  server.clear_calls();
  const auto began = std::clock();
  simulation.run_for(ample);
  const auto ended = std::clock();

  if (std::ssize(server.list_json(update::shadow_resource)) != nodes / 2) {
    throw std::runtime_error("the clean-up left the wrong number of shadows");
  }
  return {
      .cpu_seconds = static_cast<double>(ended - began) / CLOCKS_PER_SEC,
      .requests = server.count({.resource = "nodes"}) + server.count({.resource = "nodeshadows"})};
}

Cost best_of_three(int nodes) {
  return std::ranges::min({measure(nodes), measure(nodes), measure(nodes)}, {}, &Cost::cpu_seconds);
}

void report() {
  constexpr int fewest = 1000;
  constexpr auto row = "{:>6} {:>9} {:>8.0f} {:>8.2f} {:>17.2f}\n";
  std::cout << " NODES  REQUESTS   CPU MS    RATIO  RATIO, EACH NODE\n";
  Cost base;
  for (const int nodes : {fewest, 2 * fewest, 5 * fewest, 10 * fewest}) {
    const auto cost = best_of_three(nodes);
    if (nodes == fewest) base = cost;
    const auto ratio = cost.cpu_seconds / base.cpu_seconds;
    std::cout << fmt::format(row, nodes, cost.requests, cost.cpu_seconds * 1000, ratio,
                             ratio * fewest / nodes)
              << std::flush;
  }
}

}  // namespace
}  // namespace davit::testing

int main(int argc, char** argv) {
  try {
    if (argc > 1) {
      std::cout << davit::testing::measure(std::stoi(argv[1])).requests << " requests\n";
    } else {
      davit::testing::report();
    }
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
