#pragma once

#include <string>
#include <vector>

#include <davit/machine/controllers.hpp>
#include <davit/node/controllers.hpp>

#include "manager_process.hpp"

namespace davit::command {

/// The flags of `davit manager`, which `davit doctor` takes too. Once declared, it must not move.
struct ManagerSettings : ManagerFlags {
  node::Options nodes;
  machine::Options machines;
  std::vector<std::string> controller_lists;
  std::vector<ControllerEntry> controller_table;

  void declare(const Flags& flags);
};

}  // namespace davit::command
