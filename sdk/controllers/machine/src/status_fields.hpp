#pragma once

#include <davit/runtime/detail/status_fields.hpp>

namespace davit::machine {

using runtime::detail::put;
using runtime::detail::put_conditions;
using runtime::detail::put_object;
using runtime::detail::put_time;
using runtime::detail::storable_now;
using runtime::detail::writable_parts;

}  // namespace davit::machine
