#pragma once

#include <string_view>

#include <davit/core/json.hpp>

namespace davit::testing {

/// Throws unless `text` is a JSON object.
inline json::Object parse_object(std::string_view text) {
  const auto document = json::Document::parse(text).value();
  return document.root().to_value().as_object();
}

}  // namespace davit::testing
