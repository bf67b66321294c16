#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <davit/testing/api_server.hpp>
#include <davit/testing/fake_broker.hpp>

#include "support/json.hpp"
#include "witness.hpp"
#include "world.hpp"

namespace davit::simulation {

inline constexpr std::string_view foreign_secret = "foreign-secret";
/// Users' security group rules open a port above this, and Davit's own none.
inline constexpr int first_user_port = 40000;
/// A Node that is Ready throughout, and one that its administrator has cordoned.
inline constexpr std::string_view anchor_node = "anchor";
inline constexpr std::string_view cordoned_node = "static-0";

/// All that outlives a crash in a cluster's run.
struct KubeWorld : World {
  KubeWorld(std::uint64_t seed, bool keep_history);

  // These act at once, as a user. The last two pass over an object that is gone.
  void add(const kube::Resource& resource, const std::string& name, std::string_view body);
  void patch(const kube::Resource& resource, const std::string& name, std::string_view patch);
  void remove(const kube::Resource& resource, const std::string& name);

  /// Makes again, after a restore, the changes to Machines and services that it undid.
  void repeat_lost_changes();
  /// Has the witness learn every object afresh.
  void start_witness();

  testing::ApiServer server;
  testing::FakeBroker broker;
  Witness witness;

  /// Without Machines, the cloud may deny its instances for longer than `patience`.
  bool has_machines = true;
  bool has_pools = false;
  std::size_t update_cap = 1;
  std::set<std::string> node_uids_deleted_by_users;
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
  TimePoint restored_at;
  /// The witness's watches, and writes that are still on their way.
  std::vector<testing::EventLoop::Background> tasks;
};

using testing::parse_object;

}  // namespace davit::simulation
