#pragma once

#include <davit/runtime/detail/draft.hpp>

#include "identity.hpp"

namespace davit::machine {

using runtime::detail::Commit;
using runtime::detail::Draft;

}  // namespace davit::machine
