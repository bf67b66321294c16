#pragma once

#include <davit/runtime/detail/status_fields.hpp>

namespace davit::machine {

using runtime::detail::put;
using runtime::detail::put_object;
using runtime::detail::put_time;
using runtime::detail::storable_now;

}  // namespace davit::machine
