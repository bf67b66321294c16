#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <davit/fake/provider.hpp>
#include <davit/testing/api_server.hpp>
#include <davit/testing/fake_broker.hpp>
#include <davit/testing/simulation.hpp>

#include "faults.hpp"
#include "journal.hpp"
#include "support/json.hpp"
#include "witness.hpp"

namespace davit::simulation {

using namespace std::chrono_literals;

/// How long faults are injected and users make changes.
inline constexpr Duration storm_time = 60s;
/// Both the settle time of Machines and the grace period of Nodes.
inline constexpr Duration patience = 15s;
/// Of every call to the API server, the cloud or the broker.
inline constexpr Duration request_timeout = 4s;
/// Of the spell in which the cloud denies what it holds, in a run that has Machines.
inline constexpr Duration longest_denial = patience - request_timeout;
/// Of a manager's calendar from the true one, either way.
inline constexpr Duration greatest_skew = 2s;

/// Objects, instances and marks whose name starts with this are someone else's.
inline constexpr std::string_view foreign_prefix = "foreign";
inline constexpr std::string_view foreign_secret = "foreign-secret";
/// A Node that is Ready throughout, and one that its administrator has cordoned.
inline constexpr std::string_view anchor_node = "anchor";
inline constexpr std::string_view cordoned_node = "static-0";

/// All that outlives a crash, and the dice. Roll them once in a statement: compilers order the
/// arguments of a call differently.
struct World {
  World(std::uint64_t seed, bool keep_history);

  [[nodiscard]] Clock& clock() const { return loop.clock(); }
  [[nodiscard]] TimePoint now() const { return clock().now(); }
  /// For a process, whose logs go into the history and whose calendar is ahead by `skew`.
  [[nodiscard]] Context context_of(std::string who, Duration skew);

  bool chance(double probability);
  std::size_t below(std::size_t bound);
  Duration between(Duration least, Duration most);
  /// Whether the fault is to be injected at this opportunity.
  bool due(const Fault& fault);
  /// `due`, counted as fired.
  bool strikes(const Fault& fault);

  /// The truth, whatever the cloud would answer.
  [[nodiscard]] std::optional<InstanceStatus> instance(const std::string& id) const;

  // These act at once, as a user. The last two pass over an object that is gone.
  void add(const kube::Resource& resource, const std::string& name, std::string_view body);
  void patch(const kube::Resource& resource, const std::string& name, std::string_view patch);
  void remove(const kube::Resource& resource, const std::string& name);

  /// Makes again, after a restore, the changes to Machines and services that it undid.
  void repeat_lost_changes();
  /// Has the witness learn every object afresh.
  void start_witness();

  testing::Simulation loop;
  Journal journal;
  std::shared_ptr<Random> dice;
  testing::ApiServer server;
  std::shared_ptr<fake::FakeProvider> cloud;
  testing::FakeBroker broker;
  Witness witness;

  bool stormy = true;
  /// By name. Each run leaves some faults out, so that the common ones do not mask the rare.
  std::map<std::string_view, double> severity;
  /// Without Machines, the cloud may deny its instances for longer than `patience`.
  bool has_machines = true;
  TimePoint denial_begins;
  TimePoint denial_ends;
  std::set<std::string> machines_with_stragglers;
  std::size_t update_cap = 1;
  std::set<std::string> node_uids_deleted_by_users;
  /// The object's name, by the id of each server, database or binding that it has ever shown as
  /// its own and still asks for. A restore does not take this back.
  std::map<std::string, std::string> in_use;
  std::size_t broker_calls_checked = 0;

  struct Change {
    kube::Resource resource;
    std::string name;
    /// Empty for a deletion.
    std::string patch;
  };
  /// Set from a snapshot until they are repeated. Users create nothing meanwhile, since no restored
  /// object would know of it.
  std::optional<std::vector<Change>> changes_since_snapshot;
  /// The broker may have another plan for these than their restored status says.
  std::set<std::string> names_with_lost_edits;
  bool api_is_down = false;
  bool was_restored = false;
  /// The witness's watches, and requests that are still on their way.
  std::vector<testing::EventLoop::Background> tasks;
};

using testing::parse_object;

}  // namespace davit::simulation
