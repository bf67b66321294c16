#pragma once

#include <vector>

#include <davit/kube/object.hpp>

#include "flags.hpp"

namespace davit::command {

/// Declares the subcommand `take-over`, for objects of these kinds.
void declare_take_over_of(const Flags& top, std::vector<kube::Resource> kinds);

}  // namespace davit::command
