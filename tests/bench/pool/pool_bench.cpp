// What it costs to make, roll and delete a pool, and one ten times its size. It counts the Machine
// controller's work too, and that of the in-memory API server and the fake cloud.

#include <cstdlib>
#include <ctime>
#include <exception>
#include <iostream>
#include <stdexcept>

#include "pool_site.hpp"

namespace davit::testing {
namespace {

struct Cost {
  std::string_view work;
  int requests = 0;
  double cpu_seconds = 0;
};

std::vector<Cost> measure(int size) {
  PoolSite site;
  std::vector<Cost> costs;
  const auto finish = [&](std::string_view work, int deleted, int left) {
    site.server.clear_calls();
    site.restart_counts();
    const auto began = std::clock();
    const auto is_done = [&] {
      return site.counts.deleted == deleted && site.total == left && site.available == left;
    };
    if (!site.harness.run_until(is_done, 24h)) throw std::runtime_error("the pool is stuck");
    const auto took = static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
    costs.emplace_back(work, site.requests(), took);
  };
  site.add_pool(size, R"({"failureDomains": ["a", "b", "c"],
                          "strategy": {"rollingUpdate": {"maxSurge": "10%"}}})");
  site.add(health_check_resource, "check", R"({"spec": {"clusterName": "prod", "selector": {},
      "unhealthyConditions": [{"type": "Ready", "status": "Unknown", "timeout": "5m"}]}})");
  finish("make", 0, size);
  site.set_flavor("large");
  finish("roll", size, size);
  site.remove(deployment_resource, "web");
  finish("delete", size, 0);
  return costs;
}

void report(int size) {
  const auto small = measure(size);
  const auto large = measure(10 * size);
  std::cout << fmt::format("{} and {} Machines\n{:<6} {:>15} {:>6} {:>15} {:>6}\n", size, 10 * size,
                           "", "REQUESTS", "RATIO", "CPU MS", "RATIO");
  for (std::size_t at = 0; at < small.size(); ++at) {
    const auto& [work, requests, seconds] = small[at];
    std::cout << fmt::format("{:<6} {:>7} {:>7} {:>6.1f} {:>7.0f} {:>7.0f} {:>6.1f}\n", work,
                             requests, large[at].requests, 1.0 * large[at].requests / requests,
                             1000 * seconds, 1000 * large[at].cpu_seconds,
                             large[at].cpu_seconds / seconds);
  }
}

}  // namespace
}  // namespace davit::testing

int main(int argc, char** argv) try {
  davit::testing::report(argc > 1 ? std::stoi(argv[1]) : 100);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
