#pragma once

#include <string>
#include <vector>

#include "controller_table.hpp"

namespace davit::command {

/// Declares its flags and adds it to `table`. `cluster_name` must outlive both.
void declare_balancer_controller(const Flags& command, const std::string& cluster_name,
                                 std::vector<ControllerEntry>& table);

}  // namespace davit::command
