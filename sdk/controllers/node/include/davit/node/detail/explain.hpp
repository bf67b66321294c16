#pragma once

#include <optional>
#include <string>

#include <davit/node/controllers.hpp>

// For `davit doctor`. Not part of the stable API.
namespace davit::node {

/// What the three controllers would make of a Node.
struct Explanation {
  std::optional<InstanceStatus> instance;
  /// For people: "initialize", "nothing", "delete after 2m0s if it stays absent".
  std::string action;
  /// Whether an operator should look into it.
  bool problem = false;
};

/// Which of the controllers run.
struct Running {
  bool init_and_sync = true;
  bool lifecycle = true;
};

/// Looks the instance up and changes nothing. A failed lookup is a problem, not an error.
Task<Explanation> explain(Cloud cloud, kube::Node node, Options options, Running running);

}  // namespace davit::node
