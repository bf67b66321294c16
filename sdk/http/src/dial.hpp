#pragma once

#include <memory>

#include <davit/core/context.hpp>

#include "connection.hpp"
#include "target.hpp"

namespace davit::http {

/// Whether `address` is an IP address in the ranges where clouds serve instance metadata:
/// 169.254.0.0/16, also within an IPv6 address; fe80::/10; and the IPv6 addresses of EC2's and
/// Google's services.
bool is_link_local(std::string_view address);

/// Opens a TCP connection to the first of the host's addresses that accepts one.
Task<std::unique_ptr<Connection>> dial(Context context, Origin origin,
                                       bool refuse_link_local = false);

/// For a host that a proxy will dial. One that only the proxy can resolve passes.
Task<void> check_not_link_local(Context context, Origin origin);

}  // namespace davit::http
