#pragma once

#include <vector>

#include <davit/node/controllers.hpp>

#include "controller_table.hpp"

namespace davit::command {

/// Declares their flags. `options` must outlive the entries.
void declare_node_controllers(const Flags& command, node::Options& options,
                              std::vector<ControllerEntry>& table);

}  // namespace davit::command
