#pragma once

#include "kinds.hpp"
#include "refusal.hpp"

namespace davit::testing::api {

/// Checks an object that is about to be stored.
Outcome<void> validate(const Kind& kind, const json::Object& object);
/// Checks that nothing changes that must not.
Outcome<void> validate_change(const Kind& kind, const json::Object& before,
                              const json::Object& after);

}  // namespace davit::testing::api
