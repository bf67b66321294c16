#pragma once

#include <optional>

#include <davit/kube/node.hpp>
#include <davit/update/controllers.hpp>

// What an update reads from a Node, and writes to it.
namespace davit::update {

/// False for a Node that is being deleted.
bool has_opted_in(const kube::Node& node, const Options& options);
/// Whether a change is one that an update must notice. Either may be null.
bool matters_to_updates(const kube::Node* before, const kube::Node* after, const Options& options);

/// Cordons the Node, and if asked excludes it from load balancers. Each is marked as ours unless
/// someone else had already done it.
void cordon_for_update(kube::Node& node, bool exclude, WallTime now);
/// Undoes what is marked as ours.
void restore(kube::Node& node);
bool has_marks(const kube::Node& node);
/// Someone who has given the label another value has made it theirs.
bool has_our_exclusion(const kube::Node& node);
/// Keeps the cordon on even if the shadow is deleted.
void mark_unhealthy(kube::Node& node);
/// False once someone has uncordoned it.
bool is_marked_unhealthy(const kube::Node& node);
std::optional<WallTime> excluded_by_us_since(const kube::Node& node);

/// Whether a mark remains for what someone else has undone. Were it kept, we would later undo
/// their cordon for ours.
bool has_void_marks(const kube::Node& node);
void drop_void_marks(kube::Node& node);

}  // namespace davit::update
