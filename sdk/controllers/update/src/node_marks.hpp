#pragma once

#include <optional>
#include <tuple>

#include <davit/drain/removal.hpp>
#include <davit/update/controllers.hpp>

// What an update reads from a Node, and writes to it.
namespace davit::update {

/// False for a Node that is being deleted.
inline bool has_opted_in(const kube::Node& node, const Options& options) {
  const auto found = node.metadata.labels.find(options.label);
  return !node.metadata.deletion_timestamp && found != node.metadata.labels.end() &&
         (!options.label_value || found->second == *options.label_value);
}

inline bool is_excluded(const kube::Node& node) {
  return node.metadata.labels.contains(exclusion_label);
}

/// Someone who has given the label another value has made it theirs.
inline bool has_our_exclusion(const kube::Node& node) {
  return kube::value_of(node.metadata.labels, exclusion_label) == "true";
}

inline bool has_marks(const kube::Node& node) {
  const auto& annotations = node.metadata.annotations;
  return annotations.contains(cordoned_annotation) || annotations.contains(excluded_annotation) ||
         annotations.contains(unhealthy_annotation);
}

/// The mark keeps the cordon on even if the shadow is deleted, until someone uncordons the Node.
inline bool is_marked_unhealthy(const kube::Node& node) {
  return node.spec.unschedulable && node.metadata.annotations.contains(unhealthy_annotation);
}

/// Whether a change is one that an update must notice. Either may be null.
inline bool matters_to_updates(const kube::Node* before, const kube::Node* after,
                               const Options& options) {
  if (before == nullptr || after == nullptr) return true;
  const auto facts = [&](const kube::Node& node) {
    return std::tuple(has_opted_in(node, options), node.is_ready(), node.spec.unschedulable,
                      is_excluded(node), has_our_exclusion(node), has_marks(node),
                      is_marked_unhealthy(node), drain::is_being_removed(node));
  };
  return facts(*before) != facts(*after);
}

/// Cordons the Node, and if asked excludes it from load balancers. Each is marked as ours unless
/// someone else had already done it.
inline kube::Node cordoned_for_update(kube::Node node, bool exclude, WallTime now) {
  auto& annotations = node.metadata.annotations;
  if (!std::exchange(node.spec.unschedulable, true)) {
    annotations[std::string(cordoned_annotation)] = format_timestamp(now);
  }
  if (exclude && node.metadata.labels.emplace(exclusion_label, "true").second) {
    annotations[std::string(excluded_annotation)] = format_timestamp(now);
  }
  return node;
}

inline bool take_mark(kube::Node& node, std::string_view annotation) {
  return node.metadata.annotations.erase(std::string(annotation)) > 0;
}

/// Undoes what is marked as ours.
inline kube::Node restored(kube::Node node) {
  take_mark(node, unhealthy_annotation);
  if (take_mark(node, cordoned_annotation)) node.spec.unschedulable = false;
  if (take_mark(node, excluded_annotation) && has_our_exclusion(node)) {
    node.metadata.labels.erase(std::string(exclusion_label));
  }
  return node;
}

/// Drops the marks of what someone else has undone. Were they kept, we would later undo their
/// cordon for ours.
inline kube::Node without_void_marks(kube::Node node) {
  if (!node.spec.unschedulable) {
    take_mark(node, cordoned_annotation);
    take_mark(node, unhealthy_annotation);
  }
  if (!is_excluded(node)) take_mark(node, excluded_annotation);
  return node;
}

}  // namespace davit::update
