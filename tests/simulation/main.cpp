#include <algorithm>
#include <cstdio>
#include <exception>

#include <CLI/CLI.hpp>

#include "scenarios.hpp"

namespace davit::simulation {
namespace {

Outcome run_seed(std::uint64_t seed, bool keep_history) {
  return scenario_of(seed).run(seed, keep_history);
}

bool report_verdict(std::uint64_t seed, const Outcome& outcome) {
  if (outcome.violation.empty()) return true;
  fmt::print("seed {} ({} on {}) FAILED at {}: {}\n", seed, scenario_of(seed).name,
             cloud_names.at(cloud_of(seed)),
             format_duration(std::chrono::floor<std::chrono::seconds>(outcome.simulated)),
             outcome.violation);
  std::fflush(stdout);
  return false;
}

bool replay(std::uint64_t seed) {
  const auto outcome = run_seed(seed, true);
  fmt::print("{}", outcome.history);
  return report_verdict(seed, outcome);
}

bool replays_exactly(std::uint64_t seed) {
  const auto first = run_seed(seed, true);
  const auto silent = run_seed(seed, false);
  const auto second = run_seed(seed, true);
  if (first.history != second.history) {
    const auto differs = std::ranges::mismatch(first.history, second.history).in1;
    fmt::print("seed {} FAILED: its histories part at line {}\n", seed,
               1 + std::count(first.history.begin(), differs, '\n'));
    return false;
  }
  if (silent.faults != first.faults || silent.states != first.states ||
      silent.simulated != first.simulated || silent.violation != first.violation) {
    fmt::print("seed {} FAILED: keeping the history changes the run\n", seed);
    return false;
  }
  fmt::print("seed {} gave the same {} lines twice\n", seed,
             std::ranges::count(first.history, '\n'));
  return true;
}

void report_tally(std::string_view title, const Tally& tally) {
  fmt::print("\n{}\n", title);
  for (const auto& [name, count] : tally) {
    fmt::print("{:>10}  {}{}\n", count, name, count == 0 ? "  FAILED: never" : "");
  }
}

/// What the seeds of one scenario came to.
struct Totals {
  Outcome outcome;
  std::array<std::uint64_t, cloud_names.size()> seeds{};
};

/// Whether every fault has fired and every required state has been reached.
bool is_covered(std::map<const Scenario*, Totals>& totals) {
  bool covered = true;
  const auto require = [&](Tally& tally, std::string_view name) {
    covered = tally.emplace(name, 0).first->second > 0 && covered;
  };
  for (auto& [scenario, total] : totals) {
    for (const auto* fault : faults::common) {
      if (std::ranges::count(scenario->idle_faults, fault) == 0)
        require(total.outcome.faults, fault->name);
    }
    for (const auto* fault : scenario->own_faults) require(total.outcome.faults, fault->name);
    for (const auto state : scenario->required_states) require(total.outcome.states, state);
  }
  return covered;
}

bool sweep(std::uint64_t first, std::uint64_t seeds, std::uint64_t extra, const std::string& only) {
  std::map<const Scenario*, Totals> totals;
  std::uint64_t failures = 0;
  std::uint64_t done = 0;
  for (auto seed = first; done < seeds || (done < seeds + extra && !is_covered(totals)); ++seed) {
    if (!only.empty() && scenario_of(seed).name != only) continue;
    ++done;
    const auto outcome = run_seed(seed, false);
    if (!report_verdict(seed, outcome)) ++failures;
    auto& [total, counts] = totals[&scenario_of(seed)];
    for (const auto& [name, count] : outcome.faults) total.faults[name] += count;
    for (const auto& [name, count] : outcome.states) total.states[name] += count;
    total.simulated += outcome.simulated;
    ++counts.at(cloud_of(seed));
  }
  const bool covered = is_covered(totals);
  for (const auto& [scenario, total] : totals) {
    report_tally(fmt::format("Faults fired: {}", scenario->name), total.outcome.faults);
    report_tally(fmt::format("States reached: {}", scenario->name), total.outcome.states);
  }
  fmt::print("\nSeeds run\n");
  for (const auto& [scenario, total] : totals) {
    for (std::size_t cloud = 0; cloud < cloud_names.size(); ++cloud) {
      fmt::print("{:>10}  {} on {}\n", total.seeds.at(cloud), scenario->name,
                 cloud_names.at(cloud));
    }
    const std::chrono::duration<double, std::chrono::hours::period> hours = total.outcome.simulated;
    fmt::print("{:>10.1f}  simulated hours of {}\n", hours.count(), scenario->name);
  }
  fmt::print("\n{} of {} seeds failed\n", failures, done);
  if (failures > 0) fmt::print("For a seed's history: davit_simulate --seed SEED\n");
  return failures == 0 && covered;
}

int simulate(int argc, char** argv) {
  std::uint64_t seeds = 100;
  std::uint64_t extra = 0;
  std::uint64_t first = 1;
  std::uint64_t seed = 0;
  bool twice = false;
  std::string only;
  CLI::App app("Runs the controllers and the engine under random faults, on virtual time.",
               "davit_simulate");
  auto* one = app.add_option("--seed", seed, "Replays this seed and prints its history");
  app.add_flag("--twice", twice, "Checks that the seed replays exactly, instead")->needs(one);
  app.add_option("--seeds", seeds, "How many seeds to run")
      ->capture_default_str()
      ->check(CLI::PositiveNumber)
      ->excludes(one);
  app.add_option("--extra-seeds", extra, "How many more may run, while a fault has yet to fire")
      ->excludes(one);
  app.add_option("--first-seed", first, "The first of them")->capture_default_str()->excludes(one);
  app.add_option("--only", only, "Passes over the seeds of the other scenarios")
      ->check(CLI::IsMember({"balancer", "cluster", "embedder", "pools", "routes"}))
      ->excludes(one);
  CLI11_PARSE(app, argc, argv);
  if (one->count() == 0) return sweep(first, seeds, extra, only) ? 0 : 1;
  return (twice ? replays_exactly(seed) : replay(seed)) ? 0 : 1;
}

}  // namespace
}  // namespace davit::simulation

int main(int argc, char** argv) try {
  return davit::simulation::simulate(argc, argv);
} catch (const std::exception& error) {
  fmt::print(stderr, "davit_simulate: {}\n", error.what());
  return 1;
}
