#pragma once

#include <vector>

#include "controller_table.hpp"

namespace davit::command {

void declare_pool_controllers(std::vector<ControllerEntry>& table);

}  // namespace davit::command
