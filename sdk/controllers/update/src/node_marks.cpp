#include "node_marks.hpp"

#include <tuple>

#include <davit/drain/removal.hpp>

namespace davit::update {
namespace {

constexpr std::string_view our_exclusion = "true";

bool take_mark(kube::Node& node, std::string_view annotation) {
  return node.metadata.annotations.erase(std::string(annotation)) > 0;
}

bool is_excluded(const kube::Node& node) { return node.metadata.labels.contains(exclusion_label); }

}  // namespace

bool has_our_exclusion(const kube::Node& node) {
  return kube::value_of(node.metadata.labels, exclusion_label) == our_exclusion;
}

bool has_opted_in(const kube::Node& node, const Options& options) {
  const auto found = node.metadata.labels.find(options.label);
  return !node.metadata.deletion_timestamp && found != node.metadata.labels.end() &&
         (!options.label_value || found->second == *options.label_value);
}

bool matters_to_updates(const kube::Node* before, const kube::Node* after, const Options& options) {
  if (before == nullptr || after == nullptr) return true;
  const auto facts = [&](const kube::Node& node) {
    return std::tuple(has_opted_in(node, options), node.is_ready(), node.spec.unschedulable,
                      is_excluded(node), has_our_exclusion(node), has_marks(node),
                      is_marked_unhealthy(node), drain::is_being_removed(node));
  };
  return facts(*before) != facts(*after);
}

void cordon_for_update(kube::Node& node, bool exclude, WallTime now) {
  auto& annotations = node.metadata.annotations;
  if (!node.spec.unschedulable) {
    node.spec.unschedulable = true;
    annotations[std::string(cordoned_annotation)] = format_timestamp(now);
  }
  if (exclude && !is_excluded(node)) {
    node.metadata.labels[std::string(exclusion_label)] = our_exclusion;
    annotations[std::string(excluded_annotation)] = format_timestamp(now);
  }
}

void restore(kube::Node& node) {
  take_mark(node, unhealthy_annotation);
  if (take_mark(node, cordoned_annotation)) node.spec.unschedulable = false;
  if (take_mark(node, excluded_annotation) && has_our_exclusion(node)) {
    node.metadata.labels.erase(std::string(exclusion_label));
  }
}

bool has_marks(const kube::Node& node) {
  const auto& annotations = node.metadata.annotations;
  return annotations.contains(cordoned_annotation) || annotations.contains(excluded_annotation) ||
         annotations.contains(unhealthy_annotation);
}

void mark_unhealthy(kube::Node& node) {
  node.metadata.annotations[std::string(unhealthy_annotation)] = "true";
}

bool is_marked_unhealthy(const kube::Node& node) {
  return node.spec.unschedulable && node.metadata.annotations.contains(unhealthy_annotation);
}

std::optional<WallTime> excluded_by_us_since(const kube::Node& node) {
  return parse_timestamp(kube::value_of(node.metadata.annotations, excluded_annotation));
}

bool has_void_marks(const kube::Node& node) {
  const auto& annotations = node.metadata.annotations;
  return (!node.spec.unschedulable && (annotations.contains(cordoned_annotation) ||
                                       annotations.contains(unhealthy_annotation))) ||
         (!is_excluded(node) && annotations.contains(excluded_annotation));
}

void drop_void_marks(kube::Node& node) {
  if (!node.spec.unschedulable) {
    take_mark(node, cordoned_annotation);
    take_mark(node, unhealthy_annotation);
  }
  if (!is_excluded(node)) take_mark(node, excluded_annotation);
}

}  // namespace davit::update
