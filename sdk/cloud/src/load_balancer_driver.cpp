#include <algorithm>

#include <davit/cloud/load_balancer.hpp>
#include <davit/cloud/provider_caller.hpp>

namespace davit {
namespace {

bool is_to_be_replaced(const LoadBalancerPlan& plan, const LoadBalancerSpec& spec) {
  const auto* progress = std::get_if<owned::Progress>(&plan.next);
  return progress != nullptr && progress->state == owned::Progress::State::failed &&
         plan.replaceable && spec.published.empty();
}

bool makes_balancer(const LoadBalancerPlan& plan) {
  const auto* step = std::get_if<owned::Step>(&plan.next);
  return step != nullptr && !step->makes.empty() && step->makes.front().kind == load_balancer_kind;
}

/// When the next balancer may be asked for. The record keeps count, so a restart cuts nothing
/// short.
WallTime end_of_back_off(const owned::Record& record, const Context& context) {
  int failures = 0;
  WallTime last;
  for (const auto& entry : record.parts) {
    if (entry.kind != load_balancer_kind || entry.state != owned::Entry::State::removed) continue;
    ++failures;
    if (entry.attempts) last = entry.attempts->last;
  }
  // An attempt by a clock that was ahead holds nothing up.
  if (failures == 0 || last > context.clock->wall_now()) return {};
  const Backoff backoff{std::chrono::seconds(15), std::chrono::minutes(10), 0};
  return last + backoff.delay(failures, *context.random);
}

}  // namespace

std::vector<owned::Kind> LoadBalancerDriver::kinds() const {
  const auto* balancers = cloud_.caller()->capability<LoadBalancers>();
  return balancers != nullptr ? balancers->load_balancer_kinds() : std::vector<owned::Kind>();
}

bool LoadBalancerDriver::is_unwanted(const owned::Entry& entry) const {
  return (!failed_id_.empty() && entry.id == failed_id_) || snapshot_->is_unwanted(entry);
}

Task<owned::Observation> LoadBalancerDriver::observe(owned::Record record, owned::Depth depth) {
  *this = LoadBalancerDriver(cloud_, std::move(spec_));
  const bool removing = depth == owned::Depth::removal;
  if (!removing) DAVIT_CO_CHECK(spec_.validate());
  DAVIT_CO_TRY(snapshot_, co_await cloud_.caller()->call("read_load_balancer", CallKind::reading,
                                                         &LoadBalancers::read_load_balancer, spec_,
                                                         record, depth));
  if (!snapshot_) co_return fail(Code::internal, "the provider returned no snapshot");
  const auto* recorded = record.find(load_balancer_kind);
  if (!removing && recorded != nullptr && spec_.published.empty()) {
    const auto plan = snapshot_->plan(record);
    if (plan && is_to_be_replaced(*plan, spec_)) {
      failed_id_ = recorded->id;
      warnings_.emplace_back("LoadBalancerFailed", std::get<owned::Progress>(plan->next).message +
                                                       "; it never served, and is made again");
    }
  }
  co_return snapshot_->parts();
}

Result<std::variant<owned::Progress, owned::Step>> LoadBalancerDriver::next(
    const owned::Record& record) {
  if (!failed_id_.empty()) {
    return owned::Progress{.message = fmt::format("load balancer {} is being deleted", failed_id_)};
  }
  DAVIT_TRY(auto plan, snapshot_->plan(record));
  if (plan.status && !plan.status->address && plan.status->hostname.empty()) {
    return fail(Code::internal, "the provider gave a status with no address and no host name");
  }
  status_ = std::move(plan.status);
  warnings_ = std::move(plan.warnings);
  if (is_to_be_replaced(plan, spec_)) {
    // It has only now been recorded, and the next call removes it.
    std::get<owned::Progress>(plan.next).retry_after = std::chrono::seconds(1);
  }
  const auto& context = cloud_.caller()->context();
  const auto end = end_of_back_off(record, context);
  const auto left = end - context.clock->wall_now();
  if (!makes_balancer(plan) || left <= Duration::zero()) return std::move(plan.next);
  return owned::Progress{
      .message = fmt::format("the last load balancer did not last; waiting until {}",
                             format_timestamp(end)),
      .retry_after = left};
}

Task<bool> LoadBalancerDriver::remove(owned::Part part, OwnerMark /*mark*/, Scope /*scope*/) {
  std::optional<Result<bool>> accepted;
  const std::function<Task<void>()> attempt = [&] {
    return detail::store_result(snapshot_->remove(part), accepted);
  };
  DAVIT_CO_CHECK(
      co_await cloud_.caller()->repeat("remove_load_balancer_part", CallKind::changing, attempt));
  co_return accepted.value_or(false);
}

}  // namespace davit
