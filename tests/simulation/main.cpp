#include <algorithm>
#include <cstdio>
#include <exception>

#include <CLI/CLI.hpp>

#include "invariants.hpp"
#include "run.hpp"

namespace davit::simulation {
namespace {

bool report_verdict(std::uint64_t seed, const Outcome& outcome) {
  if (outcome.violation.empty()) return true;
  fmt::print("seed {} FAILED at {}: {}\n", seed,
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

/// Says whether none is zero.
bool report_tally(std::string_view title, const Tally& tally) {
  fmt::print("\n{}\n", title);
  for (const auto& [name, count] : tally) {
    fmt::print("{:>10}  {}{}\n", count, name, count == 0 ? "  FAILED: never" : "");
  }
  return std::ranges::none_of(tally, [](const auto& entry) { return entry.second == 0; });
}

bool sweep(std::uint64_t first, std::uint64_t seeds) {
  Outcome total;
  for (const auto& fault : faults::all) total.faults.emplace(fault.name, 0);
  for (const auto state : required_states) total.states.emplace(state, 0);
  std::uint64_t failures = 0;
  std::chrono::duration<double, std::chrono::hours::period> simulated{};
  for (std::uint64_t done = 0; done < seeds; ++done) {
    const auto outcome = run_seed(first + done, false);
    if (!report_verdict(first + done, outcome)) ++failures;
    for (const auto& [name, count] : outcome.faults) total.faults[name] += count;
    for (const auto& [name, count] : outcome.states) total.states[name] += count;
    simulated += outcome.simulated;
  }
  const bool all_fired = report_tally("Faults fired", total.faults);
  const bool all_reached = report_tally("States reached", total.states);
  fmt::print("\n{} of {} seeds failed, in {:.1f} simulated hours\n", failures, seeds,
             simulated.count());
  if (failures > 0) fmt::print("For a seed's history: davit_simulate --seed SEED\n");
  return failures == 0 && all_fired && all_reached;
}

int simulate(int argc, char** argv) {
  std::uint64_t seeds = 100;
  std::uint64_t first = 1;
  std::uint64_t seed = 0;
  bool twice = false;
  CLI::App app("Runs every controller under random faults, on virtual time.", "davit_simulate");
  auto* one = app.add_option("--seed", seed, "Replays this seed and prints its history");
  app.add_flag("--twice", twice, "Checks that the seed replays exactly, instead")->needs(one);
  app.add_option("--seeds", seeds, "How many seeds to run")
      ->capture_default_str()
      ->check(CLI::PositiveNumber)
      ->excludes(one);
  app.add_option("--first-seed", first, "The first of them")->capture_default_str()->excludes(one);
  CLI11_PARSE(app, argc, argv);
  if (one->count() == 0) return sweep(first, seeds) ? 0 : 1;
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
