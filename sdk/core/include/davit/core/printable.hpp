#pragma once

#include <string>
#include <string_view>

namespace davit {

/// `text` as one line that cannot drive a terminal, or hide or reorder what stands beside it.
///
/// Tabs and line ends become spaces, unless they are in `kept`. Other control characters, and
/// those that set the direction of text or are invisible, become escapes such as `\u202e`, which
/// mean the same within a quoted string of JSON or YAML. A byte that is no UTF-8 becomes U+FFFD.
std::string printable(std::string_view text, std::string_view kept = "");

}  // namespace davit
