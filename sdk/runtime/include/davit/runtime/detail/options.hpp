#pragma once

#include <stdexcept>
#include <string_view>

#include <fmt/format.h>

#include <davit/core/time.hpp>

namespace davit::runtime::detail {

/// A period of zero would make a controller spin. Not part of the stable API.
inline void require_positive(Duration period, std::string_view name) {
  if (period > Duration::zero()) return;
  throw std::invalid_argument(fmt::format("the option {} must be positive", name));
}

}  // namespace davit::runtime::detail
