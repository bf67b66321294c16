#pragma once

#include <map>
#include <set>
#include <string>

#include "kube_world.hpp"

namespace davit::simulation {

/// Its Machines' instances have kubelets, by their names.
inline constexpr const char* pool_name = "worker";

/// Holds each creation and deletion of a Machine to the bounds of its pool.
class PoolChecks {
 public:
  explicit PoolChecks(KubeWorld& world) : world_(&world) {}

  void check_write(const kube::Resource& resource, json::View before, json::View after);
  void note_deleted_by_user(const std::string& machine) { deleted_by_users_.insert(machine); }

  /// Succeeds if the pool and the cloud have what the spec asks for, and no more.
  [[nodiscard]] Result<void> check_convergence() const;

 private:
  struct Bounds {
    int replicas = 0;
    int most = 0;
    int fewest_available = 0;
  };

  void note_pool(json::View pool);
  void check_creation(json::View machine);
  void check_pools_deletion(json::View machine);
  void check_remediation(const std::string& name);
  [[nodiscard]] bool is_in_step(const char* list, const std::string& name) const;

  KubeWorld* world_;
  /// The loosest since the stored step was decided.
  Bounds bounds_;
  bool in_step_ = false;
  /// A step may be decided on a cache that shows no more than the last request before it.
  TimePoint last_request_;
  TimePoint known_at_step_;
  /// When each Machine, and each Node, last changed its mind on that.
  std::map<std::string, TimePoint> available_until_;
  std::map<std::string, TimePoint> ready_since_;
  std::set<std::string> deleted_by_users_;
  /// The owner ids of the Machines that have not been seen to go.
  std::set<std::string> owners_;
};

}  // namespace davit::simulation
