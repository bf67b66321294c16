#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <davit/cloud/capability_list.hpp>
#include <davit/cloud/provider.hpp>
#include <davit/core/backoff.hpp>
#include <davit/core/context.hpp>
#include <davit/core/rate_limiter.hpp>

namespace davit {

struct CloudOptions {
  /// For each call of the provider. A call that passes it is not tried again.
  Duration request_timeout = std::chrono::seconds(60);
  /// Of provider calls.
  RateLimit rate_limit;
  std::size_t max_concurrent_calls = 16;
  /// Tries of a call that is safe to repeat and failed in passing.
  int attempts = 3;
  Backoff backoff;
  /// How long a lookup waits for others to share a batch with.
  Duration batch_window = std::chrono::milliseconds(10);
  /// How long after a create of unknown outcome an empty search proves that it made nothing.
  /// Twice `request_timeout` counts instead, if that is longer.
  Duration settle_time = std::chrono::minutes(2);
};

/// Whose resources a call may make or remove. Calls that take one run `owned::Engine` on a record
/// in memory, and take turns. Use the engine itself to keep that record through a restart.
struct Ownership {
  OwnerMark mark;
  /// Where they live. Under credentials of another scope the call fails with `Code::not_mine`.
  std::optional<Scope> scope;
  /// Set it if a create or an attach may have been sent and its outcome is unknown, as after a
  /// crash. This `Cloud` then waits for the settle time before it makes anything, or calls a
  /// removal complete.
  std::optional<WallTime> unsettled_attempt;
};

class BlockingProvider;
class ProviderCaller;
namespace owned {
class Engine;
struct Memories;
}  // namespace owned

/// What controllers call. It wraps any provider with validation, deadlines, retries of what is
/// safe to repeat, pacing, batching and metrics, and turns its exceptions into errors.
///
/// A call sleeps through a `Retry-After` of up to 30 seconds. With a longer one it fails at once,
/// and the error's `retry_after` says when to come again.
///
/// A call that needs a missing capability fails with `Code::unsupported`. A change to an instance
/// of another provider or scope fails with `Code::not_mine`. Copies share their state, and tasks
/// may outlive the copy that made them.
class Cloud {
 public:
  Cloud(Context context, std::shared_ptr<Provider> provider, CloudOptions options = {});
  /// Runs the provider on a bounded pool of threads, as `ThreadedProvider` describes.
  Cloud(const Context& context, std::shared_ptr<BlockingProvider> provider,
        CloudOptions options = {});

  [[nodiscard]] std::string provider_name() const;
  [[nodiscard]] bool has(Capability capability) const;
  /// Whether `create` takes a spec that sets this field.
  [[nodiscard]] bool supports(SpecField field) const;
  [[nodiscard]] AddressPreference address_preference() const;
  /// As the provider reads it. The result's `provider_id()` gives `text` back.
  [[nodiscard]] Result<InstanceIdentifier> read_provider_id(std::string_view text) const;
  Task<Scope> scope() const;

  /// Concurrent lookups share a batch when that is cheaper. `Absent` always comes from a request
  /// for this one instance, made after this call began, in `id.scope` if that is set.
  Task<Lookup> find(InstanceIdentifier id) const;
  /// `find` for a caller that asks again and again. A failure is reported rather than retried, and
  /// polls never take all of `max_concurrent_calls`, so ones that hang hold up no other call.
  Task<Lookup> poll(InstanceIdentifier id) const;
  /// `find` with a request of its own, never a batch or a retry: the check before a deletion.
  Task<Lookup> find_directly(InstanceIdentifier id) const;
  /// The instance with exactly this name or alias, or else the only one that differs in case.
  /// Several are `Code::ambiguous`. Empty says that none is listed, which proves no absence.
  Task<std::optional<InstanceStatus>> find_by_name(std::string name) const;
  /// Exactly those that pass `filter`, by name and then id.
  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) const;

  /// Advances the creation of the one instance that bears the mark; call it again while it is
  /// `Pending`. One that stays absent for the settle time is made again.
  Task<Creation> create(InstanceSpec spec, Ownership ownership) const;
  Task<Attachment> attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                      Ownership ownership) const;
  /// How much longer `ownership.unsettled_attempt` holds creation back; zero once it is settled.
  [[nodiscard]] Duration time_to_settle(const Ownership& ownership) const;

  /// Asks for the deletion, which `find` later confirms. Succeeds if the instance is gone already.
  Task<void> destroy(InstanceIdentifier id) const;
  /// Advances the removal of `instance` and of the other parts with the mark; call it again while
  /// it is `Pending`. Without an instance, this cleans up after a create that failed. A user's copy
  /// is spared. If `instance` lacks the mark, this fails with `Code::failed_precondition`. It never
  /// answers `Removed` unless it knows the scope.
  Task<Removal> remove_all_owned(Ownership ownership,
                                 std::optional<InstanceIdentifier> instance) const;
  /// Every marked resource, instances included, in the order of `ResourceKind`.
  Task<std::vector<OwnedResource>> list_owned(OwnerFilter filter) const;
  /// Asks for the deletion of one that `list_owned` gave. Its mark is read again first.
  Task<void> remove_owned(OwnedResource resource) const;

  /// Each asks for the change, which `find` later confirms.
  Task<void> start(InstanceIdentifier id) const;
  Task<void> stop(InstanceIdentifier id) const;

  /// Fails with `Code::invalid_argument` if the cloud has no network of this name or id, and with
  /// `Code::ambiguous` if it has several. Any other error leaves the question open.
  Task<void> check_network(std::string network) const;

  /// What can be told of a spec without making anything: see `SpecCheck`.
  Task<void> check_spec(InstanceSpec spec, std::optional<FloatingIpSpec> floating_ip = {}) const;

  /// The provider's own findings, or else what `scope` and `list` show.
  Task<std::vector<Finding>> diagnose() const;

  /// For a capability that has no method here.
  [[nodiscard]] const std::shared_ptr<ProviderCaller>& caller() const;

 private:
  friend class owned::Engine;
  [[nodiscard]] owned::Memories& memories() const;

  struct Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace davit
