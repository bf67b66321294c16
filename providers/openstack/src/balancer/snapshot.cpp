#include "capability.hpp"
#include "memory.hpp"
#include "plan.hpp"
#include "read.hpp"
#include "removal.hpp"

namespace davit::openstack::balancer {
namespace {

using namespace std::chrono_literals;

Memory::OfService& memory_of(const Client& client, const OwnerMark& mark) {
  return Memory::of(client).service(mark, client.clock().now());
}

class Snapshot final : public LoadBalancerSnapshot {
 public:
  Snapshot(Client client, OwnerMark mark, Seen seen)
      : client_(std::move(client)), mark_(std::move(mark)), seen_(std::move(seen)) {}

  [[nodiscard]] owned::Observation parts() const override { return parts_in(seen_); }

  [[nodiscard]] bool is_unwanted(const owned::Entry& entry) const override {
    return is_unwanted_part(seen_, entry.kind, entry.id);
  }

  Result<LoadBalancerPlan> plan(const owned::Record& record) override {
    const auto* recorded = record.find(load_balancer_kind);
    if (seen_.current && (recorded == nullptr || recorded->id != seen_.current->id)) {
      return LoadBalancerPlan{owned::Progress{
          .message = fmt::format("load balancer {} is being left", seen_.current->id),
          .retry_after = 1500ms}};
    }
    DAVIT_TRY(auto decision, decide(seen_));
    LoadBalancerPlan plan{.status = std::move(decision.status),
                          .warnings = std::move(decision.warnings),
                          .replaceable = decision.replaceable};
    if (auto* action = std::get_if<Action>(&decision.next)) {
      plan.next = owned::Step{
          .operation = action->operation,
          .description = std::move(action->description),
          .makes = std::move(action->makes),
          .send = [this, run = std::move(action->run)] { return change(run(client_, seen_)); }};
    } else {
      plan.next = std::get<owned::Progress>(std::move(decision.next));
    }
    return plan;
  }

  Task<bool> remove(owned::Part part) override {
    return change(remove_part(client_, seen_, std::move(part)));
  }

 private:
  /// Its error tells truly whether it may have taken effect.
  template <class T>
  Task<T> change(Task<T> task) {
    memory_of(client_, mark_).changed = client_.clock().now();
    auto result = co_await std::move(task);
    memory_of(client_, mark_).changed = client_.clock().now();
    if (!result) co_return fail(client_.with_true_outcome(std::move(result).error()));
    co_return result;
  }

  Client client_;
  OwnerMark mark_;
  Seen seen_;
};

bool is_in_order(const Seen& seen, const owned::Record& record) {
  const auto observation = parts_in(seen);
  const auto is_settled = [&](const owned::Part& part) {
    const auto* kept = record.find(part.kind);
    return (kept == nullptr || kept->id == part.id) &&
           !is_unwanted_part(seen, part.kind, part.id) &&
           std::ranges::count(observation.parts, part.kind, &owned::Part::kind) == 1;
  };
  const auto decision = decide(seen);
  return decision && decision->status && observation.not_found.empty() &&
         std::ranges::all_of(observation.parts, is_settled);
}

/// After an update of members, only the balancer's status has to be read again.
Task<std::optional<Seen>> follow_member_update(Client client, const Seen& blank) {
  auto& known = memory_of(client, blank.who.mark);
  auto seen = std::exchange(known.expected, std::nullopt);
  if (!seen || !seen->current || seen->spec != blank.spec || seen->settings != blank.settings ||
      known.changed < client.clock().now() - 30s) {
    co_return std::nullopt;
  }
  auto& balancer = *seen->current;
  DAVIT_CO_TRY(const auto fresh, co_await Source(client).find<Balancer>(balancer.id));
  if (!fresh || fresh->tags != balancer.tags) co_return std::nullopt;
  balancer.status = fresh->status;
  if (balancer.status == "PENDING_UPDATE") {
    memory_of(client, blank.who.mark).expected = seen;
    co_return seen;
  }
  const auto decision = decide(*seen);
  const auto* action = decision ? std::get_if<Action>(&decision->next) : nullptr;
  const bool more_members = action != nullptr && action->operation == update_members_operation;
  if (more_members || (decision && decision->status)) co_return seen;
  co_return std::nullopt;
}

Task<void> read_all(Source source, Seen& seen, const owned::Record& record, owned::Depth depth) {
  DAVIT_CO_CHECK(co_await read_parts(source, seen, record, depth));
  co_return co_await read_details(source, seen);
}

Task<Seen> read_to_ensure(Client client, Seen seen, const owned::Record& record,
                          owned::Depth depth) {
  DAVIT_CO_CHECK(seen.settings.valid);
  auto& memory = Memory::of(client);
  const bool in_doubt = std::ranges::any_of(record.parts, &owned::Entry::is_unsettled);
  const bool may_be_in_order = !in_doubt && !memory_of(client, record.mark).busy_since &&
                               (record.recovered || record.find(load_balancer_kind));
  if (may_be_in_order) memory.note_check(record.mark, client.clock().now());
  DAVIT_CO_TRY(seen.version, co_await memory.version(client));
  if (depth != owned::Depth::lookup) memory_of(client, record.mark).expected.reset();
  DAVIT_CO_TRY(auto followed, co_await follow_member_update(client, seen));
  if (followed) co_return *std::move(followed);

  // Shared lists may be stale, so they can only show that there is nothing to do.
  if (auto lists =
          may_be_in_order ? memory.lists_for(record.mark, client.clock().now()) : nullptr) {
    auto listed = seen;
    const auto read = co_await read_all(Source(client, std::move(lists)), listed, record, depth);
    if (read && is_in_order(listed, record)) co_return listed;
    if (!read && read.error().code == Code::cancelled) co_return fail(read.error());
    seen.tree.members = std::move(listed.tree.members);  // These were read directly.
  }
  DAVIT_CO_CHECK(co_await read_all(Source(client), seen, record, depth));
  co_return seen;
}

}  // namespace

Task<std::shared_ptr<LoadBalancerSnapshot>> read_snapshot(Client client, LoadBalancerSpec spec,
                                                          owned::Record record,
                                                          owned::Depth depth) {
  Seen seen{.settings = read_settings(client.config().load_balancer, spec.options),
            .who = Identity::of(spec, record.mark)};
  seen.spec = std::move(spec);
  if (depth == owned::Depth::removal) {
    DAVIT_CO_CHECK(co_await read_parts(Source(client), seen, record, depth));
    co_return std::make_shared<Snapshot>(client, record.mark, std::move(seen));
  }
  memory_of(client, record.mark).leaving = {};
  DAVIT_CO_TRY(seen, co_await read_to_ensure(client, seen, record, depth));
  auto& busy_since = memory_of(client, record.mark).busy_since;
  const auto now = client.clock().now();
  const bool busy = seen.subject() != nullptr && seen.subject()->is_busy();
  busy_since = busy ? std::optional(busy_since.value_or(now)) : std::nullopt;
  seen.busy_for = now - busy_since.value_or(now);
  co_return std::make_shared<Snapshot>(client, record.mark, std::move(seen));
}

}  // namespace davit::openstack::balancer
