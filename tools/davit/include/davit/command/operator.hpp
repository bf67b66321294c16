#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include <davit/cloud/clouds.hpp>
#include <davit/cloud/registry.hpp>
#include <davit/kube/crd.hpp>
#include <davit/runtime/manager.hpp>

namespace davit::command {

struct CustomResource {
  kube::Resource resource;
  /// Its CustomResourceDefinition.
  json::Object definition;
};

template <kube::Object T>
CustomResource custom_resource() {
  return {.resource = T::resource, .definition = kube::crd_of<T>()};
}

/// A further flag of `run`, which takes a value.
struct OperatorFlag {
  /// Such as "--pool".
  std::string name;
  std::string help;
  /// Its error says what was expected.
  std::function<Result<void>(const std::string& value)> set;
};

struct Operator {
  using WithCloud = std::function<void(runtime::Manager&, Cloud)>;
  using WithoutCloud = std::function<void(runtime::Manager&)>;

  /// Of the program. By default, also of its Lease and of the Lease's namespace.
  std::string name;
  /// For `--help`.
  std::string description;
  /// The controllers start once all are installed. `--selector` applies to the first.
  std::vector<CustomResource> resources;
  /// If it takes no `Cloud`, none is opened.
  std::variant<WithCloud, WithoutCloud> add_controllers;
  /// Its flags override the namespace, and the first resource's label selector. They alone decide
  /// on the leader election.
  runtime::ManagerOptions manager;
  /// Beside the built-in ones.
  std::vector<ProviderEntry> providers;
  std::vector<OperatorFlag> flags;
  /// In place of `add_controllers`, for an operator that takes several `--cloud` flags.
  std::function<void(runtime::Manager&, Clouds)> add_controllers_for_clouds{};
};

/// A whole `main`, with three subcommands. `run` runs the controllers as `davit manager` does, with
/// its flags for the cloud, Kubernetes, leader election, logs, probes and metrics. `crd` prints the
/// definitions, and `take-over` is that of `davit`. Gives the exit status, as `command::run` does.
int run_operator(int argc, const char* const* argv, const Operator& what);

}  // namespace davit::command
