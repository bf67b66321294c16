#pragma once

#include <iosfwd>
#include <string>

#include <davit/core/result.hpp>

namespace davit {

/// Carried by every cloud resource that Davit creates, from the request that creates it. Davit
/// adopts and cleans up only what bears its mark.
struct OwnerMark {
  /// Generated ids, so that clusters sharing a project cannot collide.
  std::string cluster;
  std::string owner;

  /// Each must be 1 to 63 letters, digits, "-", "_" or ".", which every cloud can store.
  [[nodiscard]] Result<void> validate() const;

  friend auto operator<=>(const OwnerMark&, const OwnerMark&) = default;
};

std::ostream& operator<<(std::ostream& out, const OwnerMark& mark);

}  // namespace davit
