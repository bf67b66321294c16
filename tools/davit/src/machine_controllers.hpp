#pragma once

#include <vector>

#include <davit/machine/controllers.hpp>

#include "controller_table.hpp"

namespace davit::command {

/// Declares their flags and adds them to `table`. `options` must outlive both.
void declare_machine_controllers(const Flags& command, machine::Options& options,
                                 std::vector<ControllerEntry>& table);

}  // namespace davit::command
