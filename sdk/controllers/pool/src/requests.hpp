#pragma once

#include <string>

#include <davit/kube/api.hpp>

#include "pool.hpp"

// What pools ask of the API server.
namespace davit::pool {

/// From the server, so it has the effect of every request that has been answered.
Task<Inventory> list_inventory(kube::Client client, std::string ns, std::string cluster_name);

/// False if the object is gone, or is not the one with that UID and version.
Task<bool> remove_if_unchanged(kube::Client client, kube::Resource kind, kube::ObjectMeta object);

/// Makes `owner` the object's controller. It replaces a reference that a restore has left dangling.
Result<void> take(kube::ObjectMeta& object, const kube::Resource& kind,
                  const kube::ObjectMeta& owner);

/// Adopts what the pool has found. Fails with `Code::conflict` if that has changed since.
Task<void> adopt_sets(kube::Client client, const Pool& pool, kube::ObjectMeta deployment);
Task<void> adopt_machines(kube::Client client, const Pool& pool);

/// False if a Machine has that name already. `seed` lets it find the instance that a Machine of
/// its name had before a restore of etcd.
Task<bool> create_machine(kube::Client client, SetPointer set, Step::Creation creation,
                          std::string seed);

/// The labels, annotations and timeouts of a set's Machines.
class InPlaceFields {
 public:
  explicit InPlaceFields(const MachineSet& set);

  /// As a Machine's annotation records them.
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool are_applied_to(const Machine& machine) const;
  /// Changes only what the template has changed since it was last applied. So the edit of one
  /// Machine lasts, and a hook that has been removed is not put back.
  [[nodiscard]] json::Object patch_for(const kube::ObjectMeta& machine) const;

 private:
  json::Object fields_;
  std::string text_;
};

}  // namespace davit::pool
