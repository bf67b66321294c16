#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/secret.hpp>

namespace davit::kit {

/// The first `limit` bytes of `text` with each secret redacted: as it is, and as JSON, a URL, a
/// form or base64 spells it. Secrets may overlap, reach past the limit, or contain one that an
/// earlier call has redacted.
std::string without_secrets(std::string_view text, std::span<const Secret> secrets,
                            std::size_t limit = std::string_view::npos);

/// Adds `secret` and, if it is JSON, each string and number in it: a service may quote one alone.
void add_json_secret(std::vector<Secret>& secrets, const Secret& secret);

/// A service's text, made fit for an error: one short line `without_secrets`.
std::string quotable(std::string_view text, std::span<const Secret> secrets);

}  // namespace davit::kit
