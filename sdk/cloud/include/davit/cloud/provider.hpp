#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <davit/cloud/answers.hpp>
#include <davit/cloud/instance_network_status.hpp>
#include <davit/cloud/instance_spec.hpp>
#include <davit/core/task.hpp>

namespace davit {

/// A host name up to its first dot.
std::string_view short_name_of(std::string_view name);

/// Which instances a list must hold. With nothing set, all of them.
struct InstanceFilter {
  /// Those with this name or alias, in any letter case.
  std::optional<std::string> name;
  /// Those with this mark. An empty member matches any; `Cloud` gives a provider only whole marks.
  std::optional<OwnerMark> owner;
  /// Those with a name or alias of which this is the `short_name_of`, in any letter case.
  std::optional<std::string> short_name;

  [[nodiscard]] bool passes(const InstanceStatus& instance) const;

  friend bool operator==(const InstanceFilter&, const InstanceFilter&) = default;
};

/// What a cloud's author implements. Controllers call it only through `Cloud`, which validates,
/// retries, paces, batches and sets deadlines, so a provider does none of that. For more than
/// these methods, also derive from the interfaces in `capabilities.hpp`.
///
/// A failure says through its `Code` whether the call may have taken effect: see
/// `may_have_taken_effect`. Calls interleave on the context's executor, so never block it. Any call
/// may be cancelled at a `co_await`, and any but `create` and `attach_floating_ip` may be repeated
/// after an unknown outcome. `scope` and `batch_cost` are not paced.
///
/// The error of a cancelled call may say what it was waiting for: `Cloud` quotes it when a deadline
/// passes. A call that waits before it sends a change first asks `Context::check_may_change`.
class Provider {
 public:
  virtual ~Provider() = default;

  /// The scheme of its providerIDs.
  [[nodiscard]] virtual std::string name() const = 0;

  /// What the credentials now in use can see. It is called often, so remember the answer.
  virtual Task<Scope> scope() = 0;

  /// `Absent` only for the service's own not-found to a fresh request for this one instance.
  /// `NotMine` if `id.location` is out of reach. Any doubt is an error.
  virtual Task<Lookup> find(InstanceIdentifier id) = 0;

  /// Every instance that passes `filter`, or an error: never a short list. It may hold others
  /// too, since `Cloud` filters again.
  virtual Task<std::vector<InstanceStatus>> list(InstanceFilter filter) = 0;

  /// Resumable: finds what bears `owner`, makes what is missing with that mark on it, and answers
  /// `Pending` rather than wait. It never makes a second instance for a mark that it can see.
  /// Make the instance last: once `list` shows it, this is not called again.
  virtual Task<Creation> create(InstanceSpec spec, OwnerMark owner) = 0;

  /// Asks for the deletion, which `find` later confirms. Succeeds if the instance is gone already.
  virtual Task<void> destroy(InstanceIdentifier id) = 0;

  /// The optional fields that `create` honours.
  [[nodiscard]] virtual std::set<SpecField> supported_fields() const { return {}; }

  /// The order of addresses that its configuration asks for.
  [[nodiscard]] virtual AddressPreference address_preference() const { return {}; }

  /// True if it keeps a `ServicePause` for each of its cloud's services. Otherwise an error's
  /// `retry_after` pauses every call.
  [[nodiscard]] virtual bool pauses_each_service() const { return false; }

  /// Override it to read more forms of providerID than `InstanceIdentifier::parse` does. To write
  /// another form, set `custom_provider_id` in the identifier of each status.
  [[nodiscard]] virtual Result<InstanceIdentifier> read_provider_id(std::string_view text) const {
    return InstanceIdentifier::parse(text);
  }
};

}  // namespace davit
