#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <davit/runtime/manager.hpp>

#include "flags.hpp"

namespace davit::command {

/// A controller that `--controllers` can name.
struct ControllerEntry {
  std::string name;
  /// The folder of tools/manifests that holds its RBAC.
  std::string manifests;
  /// Until all of these are installed, it stays off.
  std::vector<kube::Resource> custom_resources;
  /// Exactly one of these is set.
  std::function<void(runtime::Manager&, Cloud)> add_with_cloud;
  std::function<void(runtime::Manager&)> add;
};

/// Those that `--controllers` asks for, given as "name", "-name" and "*" with commas between.
/// Warns of what "*" would include in other managers.
Result<std::vector<ControllerEntry>> choose_controllers(const std::vector<ControllerEntry>& table,
                                                        const std::vector<std::string>& lists,
                                                        Logger& log);

}  // namespace davit::command
