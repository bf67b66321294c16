#pragma once

#include <vector>

#include <davit/core/secret.hpp>

// For taking secrets out of a broker's words. Not part of the stable API.
namespace davit::broker {

/// As it is in a URL, a form and JSON, and by itself. The last may be a part of the others.
std::vector<Secret> spellings_of(const Secret& secret);

}  // namespace davit::broker
