#include <algorithm>

#include <davit/cloud/instance_actions.hpp>

#include "rules.hpp"

namespace davit::testing::conformance {
namespace {

Result<void> switch_twice(Trial& trial, Task<void> (PowerControl::*method)(InstanceIdentifier),
                          InstanceState state) {
  const auto& id = trial.neighbour.id;
  DAVIT_CHECK(trial.call(method, id));
  DAVIT_CHECK(trial.await_state(id, state));
  const auto again = trial.call(method, id);
  if (again) return ok();
  return broken("it fails for an instance that is {} already: {}", to_string(state),
                again.error().message);
}

Result<void> await_in_batch(Trial& trial, const LookupBatch& batch, std::string_view by) {
  return trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto found, trial.call(&BatchLookup::find_many, batch));
    const auto holds = [&](const Trial::Sample& sample) {
      return std::ranges::count(found, sample.id, &InstanceStatus::identifier) > 0;
    };
    if (holds(trial.first)) return broken("a batch by {} holds an absent instance", by);
    if (!holds(trial.neighbour)) return broken("a batch by {} lacks an instance that exists", by);
    return ok();
  });
}

Result<IpAddress> attach_patiently(Trial& trial, const Trial::Sample& sample,
                                   const FloatingIpSpec& spec) {
  const auto end = trial.loop.clock().after(trial.subject.patience);
  for (;;) {
    DAVIT_TRY(const auto attachment,
              trial.call(&FloatingIps::attach_floating_ip, sample.id, spec, sample.mark));
    if (const auto* address = std::get_if<IpAddress>(&attachment)) return *address;
    if (trial.loop.clock().now() >= end) {
      return broken("the attachment is still pending: {}", std::get<Pending>(attachment).reason);
    }
    trial.pause(Trial::poll_interval);
  }
}

Result<std::vector<OwnedResource>> owned_by(Trial& trial, const OwnerFilter& filter,
                                            const OwnerMark& mark) {
  DAVIT_TRY(auto resources, trial.call(&OwnedResources::list_owned, filter));
  std::erase_if(resources, [&](const OwnedResource& one) { return one.owner != mark; });
  return resources;
}

Result<std::vector<OwnedResource>> owned_by(Trial& trial, const OwnerMark& mark) {
  return owned_by(trial, {.cluster = mark.cluster, .owner = mark.owner}, mark);
}

Result<void> check_one_marked_address(Trial& trial) {
  DAVIT_TRY(const auto resources, owned_by(trial, trial.first.mark));
  const auto count = std::ranges::count(resources, ResourceKind::floating_ip, &OwnedResource::kind);
  if (count == 1) return ok();
  return broken("list_owned shows {} floating IPs with the mark", count);
}

}  // namespace

Result<void> check_declared_capabilities(Trial& trial) {
  const Cloud cloud(trial.loop.context(), trial.provider);
  if (cloud.has(Capability::floating_ips) && !cloud.has(Capability::owned_resources)) {
    return broken("it has floating_ips without owned_resources, through which they are released");
  }
  const auto& declared = trial.subject.capabilities;
  if (!declared) return ok();
  Result<void> verdict;
  for_each_capability([&]<class Interface>(Capability name) {
    const bool has = cloud.has(name);
    if (!verdict || has == (std::ranges::count(*declared, name) > 0)) return;
    verdict = broken("{} is {}", to_string(name),
                     has ? "implemented but not declared" : "declared but not implemented");
  });
  return verdict;
}

Result<void> check_power_control(Trial& trial) {
  const auto stopped = switch_twice(trial, &PowerControl::stop, InstanceState::stopped);
  // Later rules need it running, whatever became of the stop.
  const auto started = switch_twice(trial, &PowerControl::start, InstanceState::running);
  if (!stopped) return fail(stopped.error().within("stop"));
  if (!started) return fail(started.error().within("start"));
  return ok();
}

Result<void> check_reboot(Trial& trial) {
  const auto gone = trial.call(&RebootControl::reboot, trial.first.id, RebootKind::soft);
  if (gone || gone.error().code != Code::not_found) {
    return broken("it does not fail with not_found for an instance that is absent");
  }
  DAVIT_CHECK(trial.call(&RebootControl::reboot, trial.neighbour.id, RebootKind::soft));
  DAVIT_CHECK(trial.await_state(trial.neighbour.id, InstanceState::running));
  return ok();
}

Result<void> check_console_output(Trial& trial) {
  return trial.eventually([&]() -> Result<void> {
    DAVIT_CHECK(trial.call(&ConsoleOutput::console_output, trial.neighbour.id));
    return ok();
  });
}

Result<void> check_batch_lookup(Trial& trial) {
  DAVIT_TRY(const double cost, trial.call(&BatchLookup::batch_cost, 2));
  if (!(cost >= 0)) return broken("batch_cost(2) is {}", cost);
  DAVIT_CHECK(trial.call(&BatchLookup::find_many, LookupBatch()));
  DAVIT_CHECK(await_in_batch(trial, {.ids = {trial.first.id.id, trial.neighbour.id.id}}, "id"));
  if (trial.created.front().name().empty()) return ok();
  return await_in_batch(trial, {.names = {trial.first.spec.name, trial.neighbour.spec.name}},
                        "name");
}

Result<void> check_floating_ips(Trial& trial) {
  auto spec = trial.subject.floating_ip;
  spec.address.clear();
  DAVIT_TRY(const auto address, attach_patiently(trial, trial.first, spec));
  DAVIT_CHECK(trial.eventually([&]() -> Result<void> {
    DAVIT_CHECK(check_one_marked_address(trial));
    DAVIT_TRY(const auto instance, trial.find_present(trial.first.id));
    const auto& addresses = instance.fields().addresses;
    if (std::ranges::count(addresses, address.to_string(), &InstanceAddress::address) > 0) {
      return ok();
    }
    return broken("the instance's status lacks {}", address.to_string());
  }));

  DAVIT_TRY(const auto again, attach_patiently(trial, trial.first, spec));
  if (again != address) {
    return broken("one mark gave {} and then {}", address.to_string(), again.to_string());
  }
  DAVIT_CHECK(trial.eventually([&] { return check_one_marked_address(trial); }));

  spec.address = address.to_string();
  if (attach_patiently(trial, trial.neighbour, spec)) {
    return broken("{} was taken from another instance", spec.address);
  }
  return ok();
}

Result<void> check_owned_resources(Trial& trial) {
  const auto& mark = trial.first.mark;
  DAVIT_TRY(auto resources, owned_by(trial, mark));
  for (const auto& resource : resources) {
    if (resource.kind == ResourceKind::instance) return broken("list_owned holds an instance");
    if (resource.scope != trial.scope) return broken("{} has another scope", shown(resource));
  }
  for (const auto& wider :
       {OwnerFilter{.cluster = mark.cluster}, OwnerFilter{.owner = mark.owner}, OwnerFilter{}}) {
    DAVIT_CHECK(trial.eventually([&]() -> Result<void> {
      DAVIT_TRY(const auto narrow, owned_by(trial, mark));
      DAVIT_TRY(const auto wide, owned_by(trial, wider, mark));
      if (wide.size() >= narrow.size()) return ok();
      return broken("a filter with an empty member shows {} of a mark's {} resources", wide.size(),
                    narrow.size());
    }));
  }
  std::ranges::sort(resources, {}, &OwnedResource::kind);
  for (const auto& resource : resources) {
    Result<void> removed;
    DAVIT_CHECK(trial.eventually([&] {
      removed = trial.call(&OwnedResources::remove_owned, resource);
      return !removed && removed.error().code == Code::failed_precondition ? removed : ok();
    }));
    if (!removed) return fail(removed.error().within("remove " + shown(resource)));
    const auto again =
        trial.eventually([&] { return trial.call(&OwnedResources::remove_owned, resource); });
    if (!again) return fail(again.error().within("remove again " + shown(resource)));
  }
  return ok();
}

Result<void> check_part_names(Trial& trial) {
  const auto& resources = dynamic_cast<const OwnedResources&>(*trial.provider);
  const auto& sample = trial.first;
  if (!resources.parts_of({.name = sample.spec.name})) {
    return broken("parts_of gives no answer for a spec that has only a name");
  }
  const auto promised = resources.parts_of(sample.spec).value_or(std::vector<PartName>());
  return trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto listed, owned_by(trial, sample.mark));
    auto unseen = promised;
    for (const auto& part : listed) {
      const PartName name{part.kind, part.name};
      std::erase(unseen, name);
      if (part.kind == ResourceKind::floating_ip || std::ranges::count(promised, name) > 0)
        continue;
      return broken("list_owned shows {}, which parts_of does not name", shown(part));
    }
    if (unseen.empty()) return ok();
    return broken("parts_of names the {} '{}', which list_owned does not show",
                  to_string(unseen.front().kind), unseen.front().name);
  });
}

Result<void> check_confirmed_removal(Trial& trial) {
  const auto remove = [&](const Trial::Sample& sample, const OwnerMark& mark) {
    return trial.call(
        &ConfirmedRemoval::remove_if_found,
        {.id = sample.id.id, .name = sample.spec.name, .owner = mark, .scope = trial.scope});
  };
  const auto foreign = remove(trial.neighbour, trial.first.mark);
  if (foreign || foreign.error().code != Code::not_mine) {
    return broken("it does not fail with not_mine for an instance that bears another mark");
  }
  DAVIT_CHECK(trial.await_state(trial.neighbour.id, InstanceState::running));
  DAVIT_TRY(const bool found_absent, remove(trial.first, trial.first.mark));
  if (found_absent) return broken("it answers true for an instance that is absent");
  DAVIT_TRY(const bool found_running, remove(trial.neighbour, trial.neighbour.mark));
  if (!found_running) return broken("it answers false for a running instance");
  return trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto lookup, trial.call(&Provider::find, trial.neighbour.id));
    const auto* instance = std::get_if<InstanceStatus>(&lookup);
    if (instance == nullptr || instance->state() == InstanceState::deleting) return ok();
    return broken("it answered true, and the instance is {}", to_string(instance->state()));
  });
}

Result<void> check_spec_check(Trial& trial) {
  std::optional<FloatingIpSpec> address;
  if (trial.offers<FloatingIps>()) address = trial.subject.floating_ip;
  const auto sample = trial.spec_named("checked");
  if (const auto passed = trial.call(&SpecCheck::check_spec, sample, address); !passed) {
    return fail(passed.error().within("the sample spec"));
  }
  for (auto [text, refused] : trial.subject.rejected_specs) {
    refused.name = sample.name;
    DAVIT_CHECK(Trial::require_refusal(trial.call(&SpecCheck::check_spec, refused, address), text));
  }
  DAVIT_TRY(const auto made, trial.listed({.name = sample.name}));
  if (made.empty()) return ok();
  return broken("it made instance {}", *made.begin());
}

Result<void> check_diagnostics(Trial& trial) {
  DAVIT_TRY(const auto findings, trial.call(&Diagnostics::diagnose));
  if (findings.empty()) return broken("diagnose found nothing to say");
  for (const auto& finding : findings) {
    if (finding.subject.empty()) return broken("the finding '{}' has no subject", finding.detail);
    if (finding.problem) return broken("it reports {}: {}", finding.subject, finding.detail);
  }
  return ok();
}

}  // namespace davit::testing::conformance
