#pragma once

#include <string_view>

namespace davit {

/// The build reads the project's version from this line.
inline constexpr std::string_view version = "0.2.0";

}  // namespace davit
