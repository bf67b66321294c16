#pragma once

#include <span>
#include <string>

#include <davit/core/secret.hpp>

namespace davit::kit {

/// `text` with each secret redacted: as it is, and as JSON, a URL or base64 spells it.
std::string without_secrets(std::string text, std::span<const Secret> secrets);

/// A service's text, made fit for an error: one short line `without_secrets`.
std::string quotable(std::string text, std::span<const Secret> secrets);

}  // namespace davit::kit
