#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <davit/testing/simulation.hpp>

#include "cloud_model.hpp"
#include "faults.hpp"
#include "journal.hpp"

namespace davit::simulation {

using namespace std::chrono_literals;

/// How long faults are injected and users make changes.
inline constexpr Duration storm_time = 60s;
/// Both the settle time of owned resources and the grace period of Nodes.
inline constexpr Duration patience = 15s;
/// Of every call to the API server, the cloud or the broker.
inline constexpr Duration request_timeout = 4s;
/// Of the spell in which the cloud denies what it holds, in a run that owns resources.
inline constexpr Duration longest_denial = patience - request_timeout;
/// From the last fault until all must be as asked.
inline constexpr Duration time_to_converge = 10min;

/// Objects, instances and marks whose name starts with this are someone else's.
inline constexpr std::string_view foreign_prefix = "foreign";

struct Spell {
  TimePoint begins;
  TimePoint ends;

  [[nodiscard]] bool covers(TimePoint time) const { return begins <= time && time < ends; }
};

/// The cloud, the dice and all else that every scenario has. Roll the dice once in a statement:
/// compilers order the arguments of a call differently.
struct World {
  World(std::uint64_t seed, bool keep_history, std::span<const Fault* const> own_faults);

  [[nodiscard]] Clock& clock() const { return loop.clock(); }
  [[nodiscard]] TimePoint now() const { return clock().now(); }

  bool chance(double probability);
  std::size_t below(std::size_t bound);
  Duration between(Duration least, Duration most);
  /// Whether the fault is to be injected at this opportunity.
  bool due(const Fault& fault);
  /// `due`, counted as fired.
  bool strikes(const Fault& fault);

  /// The truth, whatever the cloud would answer.
  [[nodiscard]] const std::vector<Asset>& assets() const { return cloud->assets(); }
  [[nodiscard]] std::optional<Asset> asset(const std::string& id) const;

  testing::Simulation loop;
  Journal journal;
  std::shared_ptr<Random> dice;
  std::unique_ptr<CloudModel> cloud;

  bool stormy = false;
  /// Each run leaves some faults out, so that the common ones do not mask the rare.
  std::map<const Fault*, double> severity;
  Spell denial;
  /// Whether `denial` may still be moved to where it does most harm.
  bool aims_denial = true;
  Spell throttling;
  /// The last instant at which a fault that has begun still acts.
  TimePoint faults_end;
  /// How far ahead of the true calendar any process has been.
  Duration greatest_skew{};

  /// The owner's name, by the id of each server, database or binding that it has ever shown as
  /// its own and still asks for. A restore does not take this back.
  std::map<std::string, std::string> in_use;
  /// Ids: of users' copies, of what showed late, and of what was out of sight for longer than the
  /// settle time.
  std::set<std::string> copies;
  std::set<std::string> shown_late;
  std::set<std::string> hidden_too_long;
  /// Ids: of what was made twice, and of what was hidden when its owner's removal ended.
  std::set<std::string> twins;
  std::set<std::string> outlived_owner;
  /// Ids of the twins of which a restore took the record, and that have an older or recorded one.
  std::set<std::string> unrecorded_twins;
  /// Ids of what a request made that was resent, or that landed after the settle time.
  std::set<std::string> made_out_of_turn;
  bool was_frozen = false;
  /// By id, of what a request has made.
  std::map<std::string, TimePoint> made_at;
  /// When each owner's last removal ended, and when a process last lost its memory.
  std::map<std::string, TimePoint> removed_at;
  TimePoint last_restart;

  /// Requests that are still on their way.
  std::vector<testing::EventLoop::Background> requests;
};

/// An index into `cloud_names`.
inline std::size_t cloud_of(std::uint64_t seed) { return seed % cloud_names.size(); }

}  // namespace davit::simulation
