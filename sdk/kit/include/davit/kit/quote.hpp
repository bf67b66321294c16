#pragma once

#include <span>
#include <string>
#include <string_view>

#include <davit/core/secret.hpp>

namespace davit::kit {

/// The first `limit` bytes of `text` with each secret redacted: as it is, and as JSON, a URL, a
/// form or base64 spells it. Secrets may overlap, or reach past the limit.
std::string without_secrets(std::string_view text, std::span<const Secret> secrets,
                            std::size_t limit = std::string_view::npos);

/// A service's text, made fit for an error: one short line `without_secrets`.
std::string quotable(std::string_view text, std::span<const Secret> secrets);

}  // namespace davit::kit
