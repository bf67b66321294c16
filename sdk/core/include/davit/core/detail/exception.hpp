#pragma once

#include <exception>

#include <davit/core/error.hpp>

namespace davit::detail {

/// `Code::internal`, with what the exception says. Not part of the stable API.
Error error_from(const std::exception_ptr& exception);

}  // namespace davit::detail
