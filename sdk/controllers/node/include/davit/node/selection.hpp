#pragma once

#include <davit/core/text.hpp>
#include <davit/kube/labels.hpp>
#include <davit/kube/node.hpp>
#include <davit/node/names.hpp>

namespace davit::node {

/// False for a Node that has the `ignore_label` or does not match, and so is left alone.
inline bool is_managed(const kube::Node& node, const kube::LabelSelector& selector) {
  const auto& labels = node.metadata.labels;
  const auto ignore = labels.find(ignore_label);
  const bool ignored = ignore != labels.end() && text::parse_bool(ignore->second).value_or(true);
  return !ignored && selector.matches(labels);
}

inline bool is_initialized(const kube::Node& node) { return !node.has_taint(uninitialized_taint); }

}  // namespace davit::node
