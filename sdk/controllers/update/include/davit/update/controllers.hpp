#pragma once

#include <optional>
#include <string>

#include <davit/runtime/manager.hpp>
#include <davit/update/names.hpp>

namespace davit::update {

/// What is fixed for a process. The rest of the policy is in the NodeRollout.
struct Options {
  /// Nodes opt in with this label.
  std::string label{default_opt_in_label};
  /// If set, any other value opts out.
  std::optional<std::string> label_value;
  /// The Node that this process runs on, which is updated last.
  std::string own_node;
};

/// Keeps a NodeShadow for each Node that opts in, and walks those Nodes through updates.
void add_controllers(runtime::Manager& manager, const Options& options = {});

}  // namespace davit::update
