#include <algorithm>
#include <utility>

#include <davit/core/text.hpp>

#include "rules.hpp"

namespace davit::testing::conformance {
namespace {

using namespace std::chrono_literals;

constexpr Duration time_to_cancel = 3s;

Result<Trial::Sample> make_sample(Trial& trial, const InstanceSpec& spec) {
  const auto mark = trial.new_mark();
  DAVIT_TRY(const auto instance, trial.create(spec, mark));
  if (instance.fields().owner != mark) {
    return broken("create answered with {}, which lacks the owner mark {}", shown(instance),
                  shown(mark));
  }
  return Trial::Sample{instance.identifier(), spec, mark};
}

Result<void> check_refused(Trial& trial, const std::string& text, InstanceSpec spec) {
  spec.name = trial.spec_named("refused").name;
  const auto creation = trial.create(spec, trial.new_mark());
  return Trial::require_refusal(creation ? ok() : fail(creation.error()), text);
}

/// A call in the background, which may outlive this handle if it ignores its cancellation.
template <class T>
class Ongoing {
 public:
  Ongoing(Trial& trial, Task<T> task)
      : trial_(&trial),
        job_(spawn(trial.loop.context().executor, keep(std::move(task), answer_))) {}

  /// Empty if it was cancelled before it had an answer.
  [[nodiscard]] const std::optional<Result<T>>& answer() const { return *answer_; }

  bool ends_within(Duration limit) {
    return trial_->loop.run_until([this] { return !job_.running(); }, limit);
  }

  Result<void> cancel(std::string_view call) {
    job_.cancel();
    if (ends_within(time_to_cancel)) return ok();
    return broken("{} still ran {} after it was cancelled", call, format_duration(time_to_cancel));
  }

 private:
  using Slot = std::shared_ptr<std::optional<Result<T>>>;

  static Task<void> keep(Task<T> task, Slot slot) {
    co_return co_await davit::detail::store_result(std::move(task), *slot);
  }

  Trial* trial_;
  Slot answer_ = std::make_shared<std::optional<Result<T>>>();
  Job job_;
};

/// A new provider has yet to log in, so its calls may be waiting for each other.
Result<void> check_cancelled_reads(Trial& trial, Duration head_start) {
  DAVIT_TRY(const auto fresh, trial.subject.make(trial.loop.context()));
  Ongoing lookup(trial, begin_call(fresh, &Provider::find, trial.first.id));
  Ongoing listing(trial, begin_call(fresh, &Provider::list, InstanceFilter()));
  Ongoing bystander(trial, begin_call(fresh, &Provider::find, trial.first.id));
  trial.pause(head_start);
  const bool was_under_way = !lookup.answer();
  DAVIT_CHECK(lookup.cancel("find"));
  DAVIT_CHECK(listing.cancel("list"));
  const auto& answer = lookup.answer();
  if (was_under_way && answer && *answer && !std::holds_alternative<InstanceStatus>(**answer)) {
    return broken("a cancelled find answered {}", shown(**answer));
  }
  const bool ended = bystander.ends_within(trial.subject.patience);
  const auto& other = bystander.answer();
  if (ended && other && (*other || other->error().code != Code::cancelled)) return ok();
  return broken("cancelling one call {} another", ended ? "cancelled" : "stalled");
}

/// One step of the clean-up, as the next one is. Each fails while anything is left.
Result<void> remove_instances(Trial& trial) {
  DAVIT_TRY(auto left, trial.call(&Provider::list, InstanceFilter()));
  const InstanceFilter ours{.owner = OwnerMark{.cluster = trial.prefix}};
  std::erase_if(left, [&](const InstanceStatus& one) { return !ours.passes(one); });
  // One that lacks its mark, or is not listed yet, is known by its name. No other is ever touched.
  for (const auto& made : std::exchange(trial.created, {})) {
    if (!made.name().starts_with(trial.prefix)) continue;
    const auto lookup = trial.call(&Provider::find, made.identifier());
    if (!lookup || !std::holds_alternative<InstanceStatus>(*lookup)) continue;
    trial.created.push_back(made);
    left.push_back(made);
  }
  for (const auto& instance : left)
    std::ignore = trial.call(&Provider::destroy, instance.identifier());
  if (left.empty()) return ok();
  return broken("instances remain, such as {}", shown(left.front()));
}

Result<void> remove_parts(Trial& trial) {
  if (!trial.offers<OwnedResources>()) return ok();
  const OwnerFilter ours{.cluster = trial.prefix};
  DAVIT_TRY(auto left, trial.call(&OwnedResources::list_owned, ours));
  std::erase_if(left, [&](const OwnedResource& one) { return !ours.passes(one.owner); });
  for (const auto& part : left) std::ignore = trial.call(&OwnedResources::remove_owned, part);
  if (left.empty()) return ok();
  return broken("{} marked resources remain, such as {}", left.size(), shown(left.front()));
}

}  // namespace

Result<void> check_create(Trial& trial) {
  const auto spec = trial.spec_named("pool-1");
  if (const auto valid = spec.validate(); !valid) return fail(valid.error().within("sample spec"));
  DAVIT_TRY(trial.first, make_sample(trial, spec));
  DAVIT_TRY(trial.neighbour,
            make_sample(trial, trial.spec_named("pool-1" + trial.subject.name_ending)));
  return ok();
}

Result<void> check_repeated_create(Trial& trial) {
  const auto& [id, spec, mark] = trial.first;
  DAVIT_TRY(const auto again, trial.create(spec, mark));
  if (again.identifier().id != id.id) {
    return broken("one mark gave instance {} and then {}", id.id, again.identifier().id);
  }
  DAVIT_TRY(const auto marked, trial.listed({.owner = mark}));
  if (marked.size() > 1) return broken("{} instances bear one mark", marked.size());
  return ok();
}

Result<void> check_lost_reply(Trial& trial) {
  DAVIT_TRY(const auto lossy, trial.subject.lost_reply(trial.loop.context()));
  const auto spec = trial.spec_named("lost-reply");
  const auto mark = trial.new_mark();
  std::optional<Error> error;
  DAVIT_CHECK(trial.eventually([&]() -> Result<void> {
    const auto creation = trial.run(begin_call(lossy, &Provider::create, spec, mark));
    if (!creation) error = creation.error();
    if (creation ? std::holds_alternative<Pending>(*creation) : error->code == Code::throttled) {
      error.reset();
      return broken("create is still pending");
    }
    return ok();
  }));
  DAVIT_CHECK(trial.eventually([&]() -> Result<void> {
    const InstanceFilter filter{.owner = mark};
    DAVIT_TRY(auto marked, trial.call(&Provider::list, filter));
    std::erase_if(marked, [&](const InstanceStatus& one) { return !filter.passes(one); });
    if (marked.size() != 1) {
      return broken("a create whose reply was lost made {} instances", marked.size());
    }
    if (marked.front().state() == InstanceState::running) return ok();
    return broken(
        "after a lost reply the instance stays {}; create is not called again once a list shows "
        "the mark, so store the mark last",
        marked.front().fields().native_state);
  }));
  if (!error || may_have_taken_effect(error->code)) return ok();
  return broken("the instance was made, but the error's code says that nothing was: {}",
                shown(*error));
}

Result<void> check_no_adoption(Trial& trial) {
  const auto twin = trial.create(trial.first.spec, trial.new_mark());
  if (!twin) {
    // Some clouds keep names unique.
    if (twin.error().code == Code::already_exists) return ok();
    return fail(twin.error());
  }
  if (twin->identifier().id == trial.first.id.id) {
    return broken("create answered with instance {}, which has the name but another mark",
                  trial.first.id.id);
  }
  if (twin->name().empty()) return ok();
  return trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto named, trial.listed({.name = trial.first.spec.name}));
    if (named.contains(twin->identifier().id) && named.contains(trial.first.id.id)) return ok();
    return broken("two instances share a name, and a list for it shows {}", named.size());
  });
}

Result<void> check_spec_fields(Trial& trial) {
  const auto& spec = trial.first.spec;
  const auto supported = trial.provider->supported_fields();
  for (const auto field : fields_set_in(spec)) {
    if (supported.contains(field)) continue;
    return broken("the sample spec sets {}, which supported_fields() lacks", to_string(field));
  }
  DAVIT_TRY(const auto instance, trial.await_state(trial.first.id, InstanceState::running));
  const auto& seen = instance.fields();
  if (!spec.zone.empty() && seen.zone != spec.zone) {
    return broken("zone is '{}' in the spec, and '{}' in the status", spec.zone, seen.zone);
  }
  if (!seen.machine_type.empty() && seen.machine_type != spec.machine_type &&
      seen.machine_type_id != spec.machine_type) {
    return broken("machine_type is '{}' in the spec, and '{}' in the status", spec.machine_type,
                  seen.machine_type);
  }
  if (supported.contains(SpecField::options)) {
    auto unknown = spec;
    unknown.options["no-such-option"] = "1";
    DAVIT_CHECK(check_refused(trial, "no-such-option", unknown));
  }
  for (const auto& [text, refused] : trial.subject.rejected_specs) {
    DAVIT_CHECK(check_refused(trial, text, refused));
  }
  return ok();
}

Result<void> check_metadata(Trial& trial) {
  DAVIT_TRY(const auto instance, trial.await_state(trial.first.id, InstanceState::running));
  const auto& seen = instance.fields().metadata;
  for (const auto& [key, value] : trial.first.spec.metadata) {
    if (seen.empty() || (seen.contains(key) && seen.at(key) == value)) continue;
    return broken("the status lacks the metadata {}={}", key, value);
  }
  return ok();
}

Result<void> check_cancellation(Trial& trial) {
  DAVIT_CHECK(check_cancelled_reads(trial, 1ms));
  DAVIT_CHECK(check_cancelled_reads(trial, 50ms));
  Ongoing creation(trial, begin_call(trial.provider, &Provider::create,
                                     trial.spec_named("cancelled"), trial.new_mark()));
  trial.pause(1ms);
  DAVIT_CHECK(creation.cancel("create"));
  const auto afterwards = trial.await_state(trial.first.id, InstanceState::running);
  if (!afterwards) return fail(afterwards.error().within("once a create was cancelled"));
  return ok();
}

Result<void> check_repeated_delete(Trial& trial) {
  if (const auto gone = trial.call(&Provider::destroy, trial.first.id); !gone) {
    return fail(gone.error().within("destroy failed for an instance that is gone"));
  }
  DAVIT_CHECK(trial.call(&Provider::destroy, trial.neighbour.id));
  if (const auto going = trial.call(&Provider::destroy, trial.neighbour.id); !going) {
    return fail(going.error().within("destroy failed for an instance that is going"));
  }
  return ok();
}

Result<void> check_nothing_leaked(Trial& trial) {
  const auto instances = trial.eventually([&] { return remove_instances(trial); });
  DAVIT_CHECK(trial.eventually([&] { return remove_parts(trial); }));
  DAVIT_CHECK(instances);
  return trial.eventually([&]() -> Result<void> {
    DAVIT_CHECK(remove_instances(trial));
    DAVIT_CHECK(remove_parts(trial));
    if (!trial.subject.leftovers) return ok();
    const auto left = trial.subject.leftovers(trial.prefix);
    if (left.empty()) return ok();
    return broken("the cloud still holds {}", text::join(left, ", "));
  });
}

}  // namespace davit::testing::conformance
