#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <davit/cloud/capabilities.hpp>
#include <davit/core/json.hpp>

namespace davit::machine {

/// Sets what may bear a mark against the deletions that the cloud has accepted. An empty list
/// proves little by itself, since lists lag and a cloud can deny for a while what it holds.
class Ledger {
 public:
  /// At least `count` of that kind may exist.
  void expect(ResourceKind kind, std::size_t count);
  void forget(ResourceKind kind);
  /// Expects each of these as well as those that were deleted.
  void note_listed(const std::vector<OwnedResource>& resources);
  void note_deleted(ResourceKind kind, const std::string& id);

  /// The first kind of which fewer were deleted than expected.
  [[nodiscard]] std::optional<ResourceKind> unaccounted() const;

  static Ledger from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;

  friend bool operator==(const Ledger&, const Ledger&) = default;

  /// Since when a removal has found nothing, although something is unaccounted for.
  std::optional<WallTime> empty_since;

 private:
  // Neither holds a zero or an empty set, so that a ledger equals its stored form.
  std::map<ResourceKind, std::size_t> expected_;
  std::map<ResourceKind, std::set<std::string>> deleted_;
};

}  // namespace davit::machine
