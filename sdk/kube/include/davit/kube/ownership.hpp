#pragma once

#include <davit/kube/object.hpp>

// Owner references. The cluster deletes an object once all its owners are gone. These functions
// change only the copy in memory.
namespace davit::kube {

struct OwnerOptions {
  /// Whether the owner manages the object. Only one can.
  bool controller = true;
  /// Whether a foreground deletion of the owner waits for the object. Some clusters, such as
  /// OpenShift, allow that only with `update` on the owner's subresource `finalizers`.
  bool block_owner_deletion = true;
};

/// Null if the object has no controller.
const OwnerReference* controller_of(const ObjectMeta& object);
/// Whether this very owner controls it, and not an earlier one of its name.
bool is_controlled_by(const ObjectMeta& object, const ObjectMeta& owner);
/// Whether the reference is to an object of this group and kind, in any version.
bool refers_to(const OwnerReference& reference, const Resource& kind);

/// Adds a reference, or replaces one to the same kind and name. Fails with `Code::already_exists`
/// for a second controller. Fails with `Code::invalid_argument` if the owner was never read, or has
/// a namespace that is not the object's: the cluster would take that owner for gone.
[[nodiscard]] Result<void> set_owner(ObjectMeta& object, const Resource& kind,
                                     const ObjectMeta& owner, OwnerOptions options = {});

template <Object Owner>
[[nodiscard]] Result<void> set_owner(ObjectMeta& object, const Owner& owner,
                                     OwnerOptions options = {}) {
  return set_owner(object, Owner::resource, owner.metadata, options);
}

void remove_owner(ObjectMeta& object, const ObjectMeta& owner);

}  // namespace davit::kube
