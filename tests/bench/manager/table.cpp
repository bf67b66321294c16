#include "table.hpp"

#include <cstdio>
#include <tuple>

#include "cost_trials.hpp"
#include "trial.hpp"

namespace davit::bench {
namespace {

/// Davit's, and then the peer's if it ran.
using Figures = std::vector<double>;
/// For each contender, one measurement a round.
using Samples = std::vector<std::vector<Measurement>>;

void print_row(std::string_view work, const Figures& figures, double target) {
  const auto shown = [&](std::size_t at) {
    return at < figures.size() ? fmt::format("{:.3g}", figures[at]) : "";
  };
  std::string_view result = "needs `--peer`";
  if (!figures.empty()) result = figures.front() <= target ? "met" : "**missed**";
  fmt::print("| {} | {} | {} | {} | {} |\n", work, shown(0), shown(1), target, result);
  std::ignore = std::fflush(stdout);
}

Figures medians_of(const Samples& samples, double Measurement::* figure, double unit = 1) {
  Figures figures;
  for (const auto& rounds : samples) figures.push_back(median(rounds, figure) / unit);
  return figures;
}

class Table {
 public:
  explicit Table(TablePlan plan) : plan_(std::move(plan)) {}

  void print() {
    constexpr std::size_t large_project = 9000;
    fmt::print("| Work | Davit | Tuned peer | Target, at most | Result |\n|---|---|---|---|---|\n");
    if (has("slow") || has("free")) print_thousand_nodes();
    if (has("crowded")) {
      print_row(
          "60 Nodes among 9,000 servers: seconds",
          medians_of(once({.nodes = 60, .servers = large_project}, true), &Measurement::seconds),
          20);
    }
    if (has("machine")) {
      const auto cost = testing::CostTrial(large_project).make_machines(1);
      print_row("One Machine among 9,000 servers: seconds", {in_seconds(cost.time)}, 60);
      print_row("The same: servers listed", {static_cast<double>(cost.servers_listed)}, 50);
    }
    if (has("machines")) {
      const auto few = testing::CostTrial(0).make_machines(10).servers_listed;
      const auto many = testing::CostTrial(0).make_machines(100).servers_listed;
      fmt::print(stderr, "servers listed: {} for 10 Machines, {} for 100\n", few, many);
      print_row("Servers listed for 100 Machines, against 10",
                {static_cast<double>(many) / static_cast<double>(few)}, 15);
    }
    if (has("stopped")) {
      const auto cost = testing::CostTrial(large_project).watch_stopped_nodes(10);
      print_row("10 stopped Nodes among 9,000 servers: requests a period", {cost.requests_a_period},
                1.5);
      print_row("The same: seconds until a start is noticed", {in_seconds(cost.start_noticed)}, 35);
    }
    if (has("large")) {
      print_row("10,000 Nodes, free lists: peak MiB",
                medians_of(once({.nodes = 10'000}, false), &Measurement::peak_mib), 60);
    }
  }

 private:
  [[nodiscard]] bool has(std::string_view row) const {
    return std::ranges::count(plan_.rows, row) > 0;
  }

  static Measurement measure(Arena& arena, const Contender& contender, bool slow) {
    const auto measured = arena.initialize(contender, slow);
    fmt::print(stderr, "{}, {}: {:.2f} s, {} requests, {:.2f} s of CPU, {:.1f} MiB\n",
               contender.name, slow ? "slow cloud" : "free lists", measured.seconds,
               measured.cloud_requests, measured.cpu_seconds, measured.peak_mib);
    return measured;
  }

  /// For a figure that noise hardly moves, or that is far from its target.
  [[nodiscard]] Samples once(const Workload& workload, bool slow) const {
    Samples samples;
    for (const auto& contender : plan_.contenders) {
      Arena arena(workload);  // A new API server is quicker than deleting the Nodes.
      samples.emplace_back(1, measure(arena, contender, slow));
    }
    return samples;
  }

  void print_thousand_nodes() const {
    constexpr std::size_t nodes = 1000;
    Arena arena({.nodes = nodes});
    const auto concurrency =
        plan_.floor_concurrency > 0 ? plan_.floor_concurrency : arena.best_concurrency();
    const auto& contenders = plan_.contenders;
    std::vector<double> floors;
    Samples on_slow(contenders.size());
    Samples on_free(contenders.size());
    // In turn, so that a machine which slows down slows all alike.
    while (floors.size() < plan_.rounds) {
      floors.push_back(arena.floor(concurrency));
      fmt::print(stderr, "floor: {:.2f} s\n", floors.back());
      for (std::size_t at = 0; at < contenders.size(); ++at) {
        if (has("free")) on_free[at].push_back(measure(arena, contenders[at], false));
        if (has("slow")) on_slow[at].push_back(measure(arena, contenders[at], true));
      }
    }
    const auto floor = median(floors);
    if (has("slow")) {
      print_row("1,000 Nodes, slow cloud: time against the floor",
                medians_of(on_slow, &Measurement::seconds, floor), 1.5);
    }
    if (!has("free")) return;
    print_row("1,000 Nodes, free lists: time against the floor",
              medians_of(on_free, &Measurement::seconds, floor), 1.1);
    print_row("The same: cloud requests a Node",
              medians_of(on_free, &Measurement::cloud_requests, nodes), 0.05);
    const auto cpu = medians_of(on_free, &Measurement::cpu_seconds);
    print_row("The same: CPU against the tuned peer's",
              cpu.size() > 1 ? Figures{cpu[0] / cpu[1], 1} : Figures(), 0.15);
    print_row("The same: peak MiB", medians_of(on_free, &Measurement::peak_mib), 22);
  }

  TablePlan plan_;
};

}  // namespace

std::vector<std::string> row_names() {
  return {"slow", "free", "crowded", "machine", "machines", "stopped", "large"};
}

void print_table(const TablePlan& plan) { Table(plan).print(); }

}  // namespace davit::bench
