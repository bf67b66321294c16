#include <algorithm>

#include <davit/cloud/load_balancer.hpp>
#include <davit/cloud/provider_caller.hpp>

namespace davit {
namespace {

/// What is published is a lost predecessor's while the options hold that one's id, and not its own.
bool may_be_published(const LoadBalancerSpec& spec, const owned::Record& record) {
  bool of_predecessor = false;
  for (const auto& [key, value] : spec.options) {
    const auto entry = std::ranges::find(record.parts, value, &owned::Entry::id);
    if (value.empty() || entry == record.parts.end() || entry->kind != load_balancer_kind) continue;
    if (entry->is_kept()) return !spec.published.empty();
    of_predecessor = true;
  }
  return !spec.published.empty() && !of_predecessor;
}

bool is_to_be_replaced(const LoadBalancerPlan& plan) {
  const auto* progress = std::get_if<owned::Progress>(&plan.next);
  return progress != nullptr && progress->state == owned::Progress::State::failed &&
         plan.replaceable;
}

LoadBalancerWarning replacement_warning(const LoadBalancerPlan& plan) {
  return {"LoadBalancerFailed",
          std::get<owned::Progress>(plan.next).message + "; it never served, and is made again"};
}

/// Another manager may have replaced a recorded part. The engine would delete the new one as a
/// duplicate, so it is hidden until the old one counts as lost. Gives the ids of the old ones.
std::set<std::string> hide_successors(owned::Observation& seen, const owned::Record& record,
                                      const std::vector<owned::Kind>& kinds) {
  std::set<std::string> replaced;
  std::erase_if(seen.parts, [&](const owned::Part& part) {
    if (part.deleting || part.evidence != owned::Part::Evidence::ours ||
        std::ranges::count(record.parts, part.id, &owned::Entry::id) > 0) {
      return false;
    }
    const auto kind = std::ranges::find(kinds, part.kind, &owned::Kind::name);
    const auto* old = record.find(part.kind, kind != kinds.end() && kind->single ? "" : part.name);
    if (old == nullptr || !seen.not_found.contains(old->id)) return false;
    replaced.insert(old->id);
    return true;
  });
  return replaced;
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
    // The attempts of one that took long to fail have been dropped.
    last = entry.attempts ? entry.attempts->last : entry.created.value_or(last);
  }
  // An attempt by a clock that was ahead holds nothing up.
  if (failures == 0 || last > context.clock->wall_now()) return {};
  const Backoff backoff{std::chrono::seconds(15), std::chrono::minutes(10), 0};
  return last + backoff.delay(failures, *context.random);
}

/// A method that is no coroutine may throw as it is called. This moves that into the task.
Task<bool> remove_from(LoadBalancerSnapshot& snapshot, owned::Part part) {
  co_return co_await snapshot.remove(std::move(part));
}

}  // namespace

std::vector<owned::Kind> LoadBalancerDriver::kinds() const {
  const auto* balancers = cloud_.caller()->capability<LoadBalancers>();
  return balancers != nullptr ? balancers->load_balancer_kinds() : std::vector<owned::Kind>();
}

bool LoadBalancerDriver::is_unwanted(const owned::Entry& entry) const {
  return given_up_.contains(entry.id) || (snapshot_ && snapshot_->is_unwanted(entry));
}

Task<owned::Observation> LoadBalancerDriver::observe(owned::Record record, owned::Depth depth) {
  *this = LoadBalancerDriver(cloud_, std::move(spec_));
  const bool removing = depth == owned::Depth::removal;
  const auto* balancers = cloud_.caller()->capability<LoadBalancers>();
  if (!removing && balancers != nullptr) {
    const auto declined = balancers->why_declined(spec_);
    if (!declined.empty()) co_return fail(Code::unsupported, "{}", declined);
    DAVIT_CO_CHECK(spec_.validate());
  }
  DAVIT_CO_TRY(snapshot_, co_await cloud_.caller()->call("read_load_balancer", CallKind::reading,
                                                         &LoadBalancers::read_load_balancer, spec_,
                                                         record, depth));
  if (!snapshot_) co_return fail(Code::internal, "the provider returned no snapshot");
  auto seen = snapshot_->parts();
  if (removing) co_return seen;
  given_up_ = hide_successors(seen, record, kinds());
  const auto* recorded = record.find(load_balancer_kind);
  if (recorded != nullptr && !may_be_published(spec_, record)) {
    const auto plan = snapshot_->plan(record);
    if (plan && is_to_be_replaced(*plan)) {
      given_up_.insert(recorded->id);
      warnings_ = {replacement_warning(*plan)};
    }
  }
  co_return seen;
}

Result<std::variant<owned::Progress, owned::Step>> LoadBalancerDriver::next(
    const owned::Record& record) {
  if (!given_up_.empty()) {
    return owned::Progress{.message = *given_up_.begin() + " is being replaced"};
  }
  DAVIT_TRY(auto plan, snapshot_->plan(record));
  if (is_to_be_replaced(plan) && !may_be_published(spec_, record)) {
    // It has only now been recorded, and the next call removes it.
    return owned::Progress{.message = replacement_warning(plan).message,
                           .retry_after = std::chrono::seconds(1)};
  }
  if (plan.status && !plan.status->address && plan.status->hostname.empty()) {
    return fail(Code::internal, "the provider gave a status with no address and no host name");
  }
  status_ = std::move(plan.status);
  warnings_ = std::move(plan.warnings);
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
    return detail::store_result(remove_from(*snapshot_, part), accepted);
  };
  DAVIT_CO_CHECK(
      co_await cloud_.caller()->repeat("remove_load_balancer_part", CallKind::changing, attempt));
  co_return accepted.value_or(false);
}

}  // namespace davit
