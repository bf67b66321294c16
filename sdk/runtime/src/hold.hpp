#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include <davit/runtime/controller.hpp>

// What `OwnerGuard` tells a person about an object that it holds back.
namespace davit::runtime {

/// Between tries of what the API server has refused.
inline constexpr Duration recheck_period = std::chrono::seconds(10);
/// Timestamps have whole seconds, and may come from different clocks.
inline constexpr Duration timestamp_tolerance = std::chrono::seconds(5);

struct Hold {
  std::string_view reason;
  std::string message;
  Requeue next;
};

std::string how_to_keep();
std::string how_to_keep_or_remove();

Hold hold_for_other_cluster(std::string_view home, bool deleting);
Hold hold_for_unreadable(std::string_view what, const Error& error, std::string_view remedy);

}  // namespace davit::runtime
