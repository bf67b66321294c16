#pragma once

#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/cloud.hpp>
#include <davit/kube/node.hpp>

#include "ledger.hpp"

namespace davit::machine {

/// What a status holds about the one instance of a Machine or a bastion.
struct InstanceRecord {
  OwnerMark mark;
  /// Stored before the first create.
  std::optional<Scope> scope;
  std::string provider_id;
  /// Of the spec that a bastion is made from.
  std::string spec_hash;
  /// Kept until a lookup has shown the instance, since a new one may be unlisted for a while.
  std::optional<WallTime> create_attempt;
  std::optional<WallTime> attach_attempt;
  /// Since when lookups have answered that the instance does not exist.
  std::optional<WallTime> absent_since;
  /// A manager has watched them do so for the settle time.
  bool lost = false;
  /// A create once had an unknown outcome, so a second instance may still turn up.
  bool may_have_duplicates = false;
  std::string floating_ip;
  /// In the cloud's words.
  std::string state;
  /// The primary one first.
  std::vector<kube::NodeAddress> addresses;
  Ledger ledger;

  [[nodiscard]] bool has_mark() const { return !mark.owner.empty(); }
  /// False if no create can have been sent, even after the backup that this was restored from.
  [[nodiscard]] bool may_own_anything() const {
    return scope || !provider_id.empty() || may_have_duplicates;
  }
  [[nodiscard]] bool has_instance() const { return !provider_id.empty(); }
  /// Empty until an instance is recorded.
  [[nodiscard]] std::optional<InstanceIdentifier> identifier(const Cloud& cloud) const;
  [[nodiscard]] Ownership ownership() const;

  static InstanceRecord from_json(json::View view);
  [[nodiscard]] json::Object to_json() const;

  friend bool operator==(const InstanceRecord&, const InstanceRecord&) = default;
};

/// Empty if `text` is none.
std::optional<Scope> scope_from_text(std::string_view text);

}  // namespace davit::machine
