#pragma once

#include <vector>

#include "controller_table.hpp"

namespace davit::command {

/// Declares its flags, which the entry keeps.
void declare_update_controller(const Flags& command, std::vector<ControllerEntry>& table);

}  // namespace davit::command
