#pragma once

#include "refusal.hpp"
#include "storage.hpp"

namespace davit::testing::api {

/// Deletes the pod gracefully if its disruption budget allows, and charges the budget.
Outcome<void> evict(Storage& storage, const kube::ObjectKey& key, const json::Object& eviction,
                    bool dry_run);

}  // namespace davit::testing::api
