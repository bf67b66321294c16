#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/clouds.hpp>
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
  std::function<void(runtime::Manager&, Clouds)> add_with_cloud;
  std::function<void(runtime::Manager&)> add;
  /// For a controller that not every cloud can have: it stays off while this gives a reason for
  /// each.
  std::function<Task<std::string>(kube::Client, Cloud)> why_off;
  /// Reads its flags at the start, if it is chosen. They mean nothing to a manager without it.
  std::function<Result<void>(bool named)> check_flags;
  /// What `davit doctor` says of its objects, if they are no custom resources.
  std::function<Task<std::vector<Finding>>(kube::Client, Clouds)> examine;
  /// Whether `--controllers` has its name, and not just "*".
  bool named = false;
};

/// Those that `--controllers` asks for, given as "name", "-name" and "*" with commas between.
Result<std::vector<ControllerEntry>> choose_controllers(const std::vector<ControllerEntry>& table,
                                                        const std::vector<std::string>& lists,
                                                        Logger& log);

}  // namespace davit::command
