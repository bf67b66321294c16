#pragma once

#include <vector>

#include <davit/kube/labels.hpp>

#include "controller_table.hpp"

namespace davit::command {

/// Declares its flags and adds it to `table`. `node_selector` must outlive both.
void declare_route_controller(const Flags& command, const kube::LabelSelector& node_selector,
                              std::vector<ControllerEntry>& table);

}  // namespace davit::command
