#pragma once

#include <memory>

#include <davit/core/context.hpp>

#include "connection.hpp"
#include "target.hpp"

namespace davit::http {

/// Opens a TCP connection to the first of the host's addresses that accepts one.
Task<std::unique_ptr<Connection>> dial(Context context, Origin origin);

}  // namespace davit::http
