#pragma once

#include <vector>

#include "controller_table.hpp"

namespace davit::command {

/// Declares their flags.
void declare_service_controllers(const Flags& command, std::vector<ControllerEntry>& table);

}  // namespace davit::command
