#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <davit/cloud/cloud.hpp>
#include <davit/cloud/load_balancer_spec.hpp>
#include <davit/cloud/owned/driver.hpp>

namespace davit {

/// The kind of the balancer itself, among its parts.
inline constexpr const char* load_balancer_kind = "load_balancer";

struct LoadBalancerPlan {
  /// A step names in `makes` only what a repeated request would make twice. For a balancer that
  /// the cloud calls broken, the state is `failed`.
  std::variant<owned::Progress, owned::Step> next;
  /// Set as soon as clients may be told of it.
  std::optional<LoadBalancerStatus> status;
  std::vector<LoadBalancerWarning> warnings;
  /// Of a failed balancer: our own request made it, and nothing shows that anybody has used it.
  bool replaceable = false;
};

/// What a provider has read of one balancer, with the spec that it was read for.
class LoadBalancerSnapshot {
 public:
  virtual ~LoadBalancerSnapshot() = default;

  /// The balancer, and what would outlive it, such as its address. Each has its time of creation.
  /// What the provider knows to be this spec's, by the mark or from an earlier manager, is `marked`
  /// and has `Evidence::ours`. What a user has lent is no part. Nor is a child that cannot be made
  /// twice, such as a listener. Users can edit a record, so a recorded id alone does not make a
  /// part `marked`.
  [[nodiscard]] virtual owned::Observation parts() const = 0;
  /// Whether the spec no longer asks for a part, such as the address of a balancer made internal.
  [[nodiscard]] virtual bool is_unwanted(const owned::Entry& /*entry*/) const { return false; }
  /// What follows. `Record::find` says which part to use, and one that is `lost` is made again. It
  /// makes no call, and is asked once more after a step's reply.
  virtual Result<LoadBalancerPlan> plan(const owned::Record& record) = 0;
  /// Asks for the deletion, or leaves a balancer that others share. False if the cloud answered
  /// not-found. Fails with `Code::failed_precondition` while the part is busy, or if more requests
  /// must follow.
  virtual Task<bool> remove(owned::Part part) = 0;
};

/// A capability of a provider. No call waits for the cloud to finish a change.
class LoadBalancers {
 public:
  virtual ~LoadBalancers() = default;

  /// Empty if balancers can be had, or else why they are off, as by the configuration.
  virtual Task<std::string> why_load_balancers_are_off() { co_return ""; }
  /// Empty, or else why this spec is for another controller.
  [[nodiscard]] virtual std::string why_declined(const LoadBalancerSpec& /*spec*/) const {
    return {};
  }
  /// In the order of removal.
  [[nodiscard]] virtual std::vector<owned::Kind> load_balancer_kinds() const {
    return {{.name = load_balancer_kind, .single = true}};
  }

  /// Reads the recorded parts, and beyond `Depth::lookup` all that bears the mark. What an earlier
  /// manager made is taken by its name alone only if `record.recovered`. A removal must work with a
  /// spec that is invalid, or that is empty since its owner is gone. It changes nothing.
  virtual Task<std::shared_ptr<LoadBalancerSnapshot>> read_load_balancer(LoadBalancerSpec spec,
                                                                         owned::Record record,
                                                                         owned::Depth depth) = 0;
  /// Every balancer whose mark passes `filter`, and every such part that outlives one.
  virtual Task<MarkedParts> list_load_balancer_parts(OwnerFilter filter) = 0;
};

/// For `owned::Engine`. It makes a lost balancer again. One that is `replaceable` and has not been
/// published is deleted, and the next is made after a back-off. A spec that the provider declines
/// is `Code::unsupported`, except in a removal.
class LoadBalancerDriver final : public owned::Driver {
 public:
  LoadBalancerDriver(Cloud cloud, LoadBalancerSpec spec)
      : cloud_(std::move(cloud)), spec_(std::move(spec)) {}

  /// Of the last call. The status is empty if that did not come so far.
  [[nodiscard]] const std::optional<LoadBalancerStatus>& status() const { return status_; }
  [[nodiscard]] const std::vector<LoadBalancerWarning>& warnings() const { return warnings_; }

  [[nodiscard]] std::vector<owned::Kind> kinds() const override;
  [[nodiscard]] std::vector<owned::Slot> expected() const override {
    return {{load_balancer_kind}};
  }
  [[nodiscard]] bool replaces_lost() const override { return true; }
  [[nodiscard]] bool is_unwanted(const owned::Entry& entry) const override;
  Task<owned::Observation> observe(owned::Record record, owned::Depth depth) override;
  Result<std::variant<owned::Progress, owned::Step>> next(const owned::Record& record) override;
  Task<bool> remove(owned::Part part, OwnerMark mark, Scope scope) override;

 private:
  Cloud cloud_;
  LoadBalancerSpec spec_;
  std::shared_ptr<LoadBalancerSnapshot> snapshot_;
  /// The ids of recorded parts that another is to replace.
  std::set<std::string> given_up_;
  std::optional<LoadBalancerStatus> status_;
  std::vector<LoadBalancerWarning> warnings_;
};

}  // namespace davit
