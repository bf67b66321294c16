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
  /// `choose_controllers`. One that has `why_off` also waits for its rights, and for upstream's
  /// manager to be out of the way.
  [[nodiscard]] Result<std::vector<ControllerEntry>> chosen_controllers(Logger& log) const;
};

}  // namespace davit::command
