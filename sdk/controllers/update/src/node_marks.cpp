#include "node_marks.hpp"

#include <tuple>

namespace davit::update {
namespace {

constexpr std::string_view our_exclusion = "true";

bool take_mark(kube::Node& node, std::string_view annotation) {
  return node.metadata.annotations.erase(std::string(annotation)) > 0;
}

bool is_excluded(const kube::Node& node) { return node.metadata.labels.contains(exclusion_label); }

/// Someone who has given the label another value has made it theirs.
bool has_our_exclusion(const kube::Node& node) {
  return kube::value_of(node.metadata.labels, exclusion_label) == our_exclusion;
}

}  // namespace

bool has_opted_in(const kube::Node& node, const Options& options) {
  const auto found = node.metadata.labels.find(options.label);
  return !node.metadata.deletion_timestamp && found != node.metadata.labels.end() &&
         (!options.label_value || found->second == *options.label_value);
}

bool matters_to_updates(const kube::Node* before, const kube::Node* after, const Options& options) {
  if (before == nullptr || after == nullptr) return true;
  const auto facts = [&](const kube::Node& node) {
    return std::tuple(has_opted_in(node, options), node.is_ready(), node.spec.unschedulable,
                      is_excluded(node), has_marks(node));
  };
  return facts(*before) != facts(*after);
}

void withhold(kube::Node& node, bool exclude, WallTime now) {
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
  if (take_mark(node, cordoned_annotation)) node.spec.unschedulable = false;
  if (take_mark(node, excluded_annotation) && has_our_exclusion(node)) {
    node.metadata.labels.erase(std::string(exclusion_label));
  }
}

bool has_marks(const kube::Node& node) {
  const auto& annotations = node.metadata.annotations;
  return annotations.contains(cordoned_annotation) || annotations.contains(excluded_annotation);
}

std::optional<WallTime> excluded_by_us_since(const kube::Node& node) {
  return parse_timestamp(kube::value_of(node.metadata.annotations, excluded_annotation));
}

bool has_void_marks(const kube::Node& node) {
  const auto& annotations = node.metadata.annotations;
  return (!node.spec.unschedulable && annotations.contains(cordoned_annotation)) ||
         (!is_excluded(node) && annotations.contains(excluded_annotation));
}

void drop_void_marks(kube::Node& node) {
  if (!node.spec.unschedulable) take_mark(node, cordoned_annotation);
  if (!is_excluded(node)) take_mark(node, excluded_annotation);
}

}  // namespace davit::update
