#pragma once

#include "flags.hpp"

namespace davit::command {

/// Accepts, each with a warning, the flags of the OpenStack and AWS cloud-controller-managers that
/// have no meaning here.
void declare_ignored_upstream_flags(const Flags& flags);

}  // namespace davit::command
