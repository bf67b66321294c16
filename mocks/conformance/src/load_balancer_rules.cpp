#include <algorithm>

#include <davit/cloud/load_balancer.hpp>
#include <davit/cloud/owned/engine.hpp>

#include "rules.hpp"

// A plan depends on the record, so these rules run the engine. Each call of it has a new `Cloud`,
// as after a restart.
namespace davit::testing::conformance {
namespace {

using ProgressState = owned::Progress::State;

/// Each request that makes a part has its effect, and then gets no reply.
class LossyDriver final : public owned::Driver {
 public:
  explicit LossyDriver(std::shared_ptr<owned::Driver> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] std::vector<owned::Kind> kinds() const override { return inner_->kinds(); }
  [[nodiscard]] std::vector<owned::Slot> expected() const override { return inner_->expected(); }
  Task<owned::Observation> observe(owned::Record record, owned::Depth depth) override {
    return inner_->observe(std::move(record), depth);
  }
  Task<bool> remove(owned::Part part, OwnerMark mark, Scope scope) override {
    return inner_->remove(std::move(part), std::move(mark), std::move(scope));
  }
  Result<std::variant<owned::Progress, owned::Step>> next(const owned::Record& record) override {
    DAVIT_TRY(auto next, inner_->next(record));
    if (auto* step = std::get_if<owned::Step>(&next); step != nullptr && !step->makes.empty()) {
      step->send = std::bind_front(lose_reply, step->send);
    }
    return next;
  }

 private:
  static Task<owned::Step::Reply> lose_reply(std::function<Task<owned::Step::Reply>()> send) {
    DAVIT_CO_CHECK(co_await send());
    co_return fail(Code::unavailable, "the reply was lost");
  }

  std::shared_ptr<owned::Driver> inner_;
};

enum class Mode { build, lose_replies, dry_run, remove };

/// Calls the engine until it is done, or in a dry run until it would change something.
Result<owned::Progress> drive(Trial& trial, Trial::Balancer& balancer, Mode mode) {
  const Cloud cloud(trial.loop.context(), trial.provider);
  const owned::Engine engine(cloud, {.dry_run = mode == Mode::dry_run});
  const auto driver = std::make_shared<LoadBalancerDriver>(cloud, balancer.spec);
  std::shared_ptr<owned::Driver> used = driver;
  if (mode == Mode::lose_replies) used = std::make_shared<LossyDriver>(driver);
  owned::Progress last;
  DAVIT_CHECK(trial.eventually([&]() -> Result<void> {
    auto& record = balancer.record;
    DAVIT_TRY(last, trial.run(mode == Mode::remove
                                  ? engine.ensure_removed(used, record, owned::save_nowhere)
                                  : engine.ensure(used, record, owned::save_nowhere)));
    if (last.done() || last.state == ProgressState::dry_run) return ok();
    return broken("{}", last.message);
  }));
  if (!last.done() || mode == Mode::remove) return last;
  const auto& status = driver->status();
  if (!status) return broken("the balancer is done, and has no status");
  if (balancer.status.id.empty()) balancer.status = *status;
  if (*status == balancer.status) return last;
  return broken("{} has become {}", shown(balancer.status), shown(*status));
}

Result<void> require_no_write(Trial& trial, Trial::Balancer balancer) {
  DAVIT_TRY(const auto progress, drive(trial, balancer, Mode::dry_run));
  return progress.done() ? ok() : broken("with nothing changed, a {}", progress.message);
}

/// The kind of each part that is listed with the mark.
Result<std::multiset<std::string>> listed_kinds(Trial& trial, const OwnerMark& mark,
                                                const OwnerFilter& filter) {
  DAVIT_TRY(const auto parts, trial.call(&LoadBalancers::list_load_balancer_parts, filter));
  std::multiset<std::string> kinds;
  for (const auto& [owner, part] : parts) {
    if (!filter.passes(owner)) return broken("{} is listed, and does not pass the filter", part.id);
    if (owner == mark) kinds.insert(part.kind);
  }
  return kinds;
}

Result<std::multiset<std::string>> listed_kinds(Trial& trial, const OwnerMark& mark) {
  return listed_kinds(trial, mark, {mark.cluster, mark.owner});
}

Result<LoadBalancerMember> member_for(Trial& trial, const Trial::Sample& sample) {
  DAVIT_TRY(const auto instance, trial.find_present(sample.id));
  DAVIT_TRY(const auto network,
            InstanceNetworkStatus::of(instance, trial.provider->address_preference()));
  LoadBalancerMember member{.name = sample.mark.owner, .instance = instance.identifier()};
  for (const auto& one : network.addresses()) {
    if (const auto address = IpAddress::parse(one.address)) member.addresses.push_back(*address);
  }
  return member;
}

/// The same spec for another Service of the same name.
Trial::Balancer& namesake(Trial& trial) {
  auto& second = trial.second_balancer;
  if (second.spec.uid.empty()) {
    second = {.spec = trial.first_balancer.spec, .record = {.mark = trial.new_mark()}};
    second.spec.uid = trial.loop.context().random->uuid();
  }
  return second;
}

Result<void> remove_all_of(Trial& trial, Trial::Balancer balancer) {
  DAVIT_CHECK(drive(trial, balancer, Mode::remove));
  return trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto left, listed_kinds(trial, balancer.record.mark));
    return left.empty() ? ok() : broken("a {} is still listed", *left.begin());
  });
}

}  // namespace

std::string_view unless_balancers_offered(const Trial& trial) {
  const auto* balancers = dynamic_cast<const LoadBalancers*>(trial.provider.get());
  if (balancers == nullptr) return "the provider lacks this capability";
  if (!balancers->why_declined({.options = trial.subject.load_balancer_options}).empty()) {
    return "the provider declines the subject's `load_balancer_options`";
  }
  const auto off =
      trial.loop.run(begin_call(trial.provider, &LoadBalancers::why_load_balancers_are_off));
  return off.value_or("").empty() ? "" : "the provider's load balancers are off";
}

Result<void> check_balancer_create(Trial& trial) {
  DAVIT_TRY(const auto member, member_for(trial, trial.first));
  auto& balancer = trial.first_balancer;
  balancer = {.spec = {.cluster_name = trial.prefix,
                       .namespace_name = "default",
                       .name = trial.prefix,
                       .uid = trial.loop.context().random->uuid(),
                       .ports = {{.port = 80, .member_port = 30080}},
                       .members = {member},
                       .options = trial.subject.load_balancer_options},
              .record = {.mark = trial.new_mark()}};
  DAVIT_CHECK(drive(trial, balancer, Mode::build));
  const auto& mark = balancer.record.mark;
  for (const auto& filter : {OwnerFilter{mark.cluster, mark.owner}, OwnerFilter{mark.cluster},
                             OwnerFilter{mark.cluster, "another"}}) {
    DAVIT_CHECK(trial.eventually([&]() -> Result<void> {
      DAVIT_TRY(const auto kinds, listed_kinds(trial, mark, filter));
      const auto count = kinds.count(load_balancer_kind);
      if (count == 1 || !filter.passes(mark)) return ok();
      return broken("{} balancers are listed with the mark", count);
    }));
  }
  return ok();
}

Result<void> check_balancer_steady(Trial& trial) {
  return require_no_write(trial, trial.first_balancer);
}

Result<void> check_balancer_edits(Trial& trial) {
  DAVIT_TRY(const auto member, member_for(trial, trial.neighbour));
  auto& balancer = trial.first_balancer;
  const auto follow = [&](std::string_view edit) -> Result<void> {
    auto copy = balancer;
    DAVIT_TRY(const auto planned, drive(trial, copy, Mode::dry_run));
    if (planned.done()) return broken("it plans no change after {}", edit);
    const auto built = drive(trial, balancer, Mode::build);
    const auto steady = built ? require_no_write(trial, balancer) : fail(built.error());
    return steady ? ok() : fail(steady.error().within(fmt::format("after {}", edit)));
  };
  auto& spec = balancer.spec;
  spec.members.push_back(member);
  DAVIT_CHECK(follow("a member was added"));
  spec.members.erase(spec.members.begin());
  DAVIT_CHECK(follow("a member was removed"));
  spec.ports.push_back({.port = 443, .member_port = 30443});
  DAVIT_CHECK(follow("a port was added"));
  spec.ports.erase(spec.ports.begin());
  DAVIT_CHECK(follow("a port was removed"));
  ++spec.ports.front().member_port;
  return follow("the members' port was changed");
}

Result<void> check_balancer_isolation(Trial& trial) {
  const auto& ours = trial.first_balancer.record;
  const auto& other = namesake(trial);
  auto forged = ours;
  forged.mark = other.record.mark;
  for (const auto& record : {other.record, forged}) {
    for (const auto depth : {owned::Depth::search, owned::Depth::removal}) {
      DAVIT_TRY(const auto snapshot,
                trial.call(&LoadBalancers::read_load_balancer, other.spec, record, depth));
      if (!snapshot) return broken("it returned no snapshot");
      for (const auto& part : snapshot->parts().parts) {
        if (!part.marked) continue;
        return broken("{} {} is shown as another mark's{}", part.kind, part.id,
                      record.parts.empty() ? "" : ", whose record merely names it");
      }
    }
  }
  return ok();
}

Result<void> check_balancer_lost_reply(Trial& trial) {
  auto& balancer = namesake(trial);
  DAVIT_CHECK(drive(trial, balancer, Mode::lose_replies));
  if (balancer.status.id == trial.first_balancer.status.id) {
    return broken("it took {}, which has another mark", shown(balancer.status));
  }
  return trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto usual, listed_kinds(trial, trial.first_balancer.record.mark));
    DAVIT_TRY(const auto kinds, listed_kinds(trial, balancer.record.mark));
    if (kinds == usual) return ok();
    return broken("lost replies left {} parts, and not {}", kinds.size(), usual.size());
  });
}

Result<void> check_balancer_removal(Trial& trial) {
  const auto& first = trial.first_balancer;
  const auto& second = trial.second_balancer;
  if (first.spec.uid.empty()) return ok();
  auto result = ok();
  if (!second.record.parts.empty()) {
    const owned::Record bare{.mark = second.record.mark};
    const auto before = listed_kinds(trial, first.record.mark);
    result = remove_all_of(trial, {.record = bare});
    if (!result) {
      result = fail(result.error().within("with an empty spec"));
      std::ignore = remove_all_of(trial, {.spec = second.spec, .record = bare});
    } else if (listed_kinds(trial, first.record.mark) != before) {
      result = broken("removing one balancer has changed the parts of its namesake");
    }
  }
  const auto removed = remove_all_of(trial, first);
  return result ? removed : result;
}

}  // namespace davit::testing::conformance
