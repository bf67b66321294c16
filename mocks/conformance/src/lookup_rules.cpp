#include <algorithm>
#include <utility>

#include <davit/core/text.hpp>

#include "rules.hpp"

namespace davit::testing::conformance {
namespace {

Result<void> await_present(Trial& trial, const InstanceIdentifier& id) {
  return trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto instance, trial.find_present(id));
    if (instance.identifier() == trial.first.id) return ok();
    return broken("find({}) identifies it as {}, and create as {}", id.provider_id(),
                  shown(instance.identifier()), shown(trial.first.id));
  });
}

Result<void> await_listed(Trial& trial, const InstanceFilter& filter, const Trial::Sample& sample,
                          std::string_view how) {
  return trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto ids, trial.listed(filter));
    if (ids.contains(sample.id.id)) return ok();
    return broken("a list {} lacks instance {}, named '{}'", how, sample.id.id, sample.spec.name);
  });
}

Result<std::vector<std::string>> ordered_addresses(const Trial& trial,
                                                   const InstanceStatus& instance) {
  DAVIT_TRY(const auto network,
            InstanceNetworkStatus::of(instance, trial.provider->address_preference()));
  std::vector<std::string> addresses;
  addresses.reserve(network.addresses().size());
  for (const auto& one : network.addresses()) addresses.push_back(one.address);
  return addresses;
}

/// The list of the whole run must hold what the list of each mark does.
Result<void> require_all_parts(Trial& trial) {
  DAVIT_TRY(const auto all, trial.call(&OwnedResources::list_owned, {.cluster = trial.prefix}));
  for (const auto& mark : trial.marks) {
    DAVIT_TRY(const auto own, trial.call(&OwnedResources::list_owned, {mark.cluster, mark.owner}));
    for (const auto& part : own) {
      if (part.owner != mark || std::ranges::count(all, part.id, &OwnedResource::id) > 0) continue;
      return broken("list_owned shows {} resources, but not {}", all.size(), shown(part));
    }
  }
  return ok();
}

/// The scheme and the slashes: "aws:///us-east-1a/i-7" gives "aws:///*/*".
std::string form_of(std::string_view provider_id) {
  // With no scheme, npos + 1 is zero.
  std::string form(provider_id.substr(0, provider_id.find("://") + 1));
  for (const char c : provider_id.substr(form.size())) {
    if (c == '/' || !form.ends_with('*')) form += c == '/' ? '/' : '*';
  }
  return form;
}

}  // namespace

Result<void> check_scope(Trial& trial) {
  if (trial.provider->name().empty()) return broken("name() is empty");
  DAVIT_TRY(trial.scope, trial.call(&Provider::scope));
  if (trial.scope.project.empty()) return broken("the scope names no project");
  DAVIT_TRY(const auto again, trial.call(&Provider::scope));
  if (again == trial.scope) return ok();
  return broken("the scope was {} and then {}", trial.scope.to_string(), again.to_string());
}

Result<void> check_present(Trial& trial) {
  for (const auto* sample : {&trial.first, &trial.neighbour}) {
    DAVIT_TRY(const auto instance, trial.await_state(sample->id, InstanceState::running));
    if (instance.scope() != trial.scope) {
      return broken("find puts the instance in scope {}, and scope() says {}",
                    instance.scope().to_string(), trial.scope.to_string());
    }
    if (instance.fields().owner != sample->mark) {
      return broken("find does not show the owner mark {}", shown(sample->mark));
    }
  }
  return ok();
}

Result<void> check_not_mine(Trial& trial) {
  auto id = trial.first.id;
  id.location = "elsewhere-9";
  id.scope.reset();
  DAVIT_TRY(const auto lookup, trial.call(&Provider::find, id));
  if (std::holds_alternative<NotMine>(lookup)) return ok();
  return broken("find({}) answered {}", id.provider_id(), shown(lookup));
}

Result<void> check_cannot_tell(Trial& trial) {
  const auto& id = trial.first.id;
  for (std::size_t at = 0; at < trial.subject.outages.size(); ++at) {
    DAVIT_TRY(const auto cut_off, trial.subject.outages[at](trial.loop.context()));
    if (const auto lookup = trial.run(begin_call(cut_off, &Provider::find, id))) {
      return broken("in outages[{}], find answered {}", at, shown(*lookup));
    }
    if (const auto all = trial.run(begin_call(cut_off, &Provider::list, InstanceFilter()))) {
      return broken("in outages[{}], list answered with {} instances", at, all->size());
    }
    if (trial.run(begin_call(cut_off, &Provider::destroy, id))) {
      return broken("in outages[{}], destroy succeeded", at);
    }
  }
  return ok();
}

Result<void> check_absent(Trial& trial) {
  const auto& id = trial.first.id;
  DAVIT_CHECK(trial.call(&Provider::destroy, id));
  DAVIT_CHECK(trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto lookup, trial.call(&Provider::find, id));
    const auto* absent = std::get_if<Absent>(&lookup);
    if (absent != nullptr && absent->scope == trial.scope) return ok();
    return broken("find answers {} for a deleted instance of scope {}", shown(lookup),
                  trial.scope.to_string());
  }));
  DAVIT_CHECK(trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(const auto ids, trial.listed({.owner = trial.first.mark}));
    if (ids.contains(id.id)) return broken("list still holds instance {}, which is absent", id.id);
    return ok();
  }));
  const auto neighbour = trial.await_state(trial.neighbour.id, InstanceState::running);
  if (!neighbour) return fail(neighbour.error().within("once another instance was deleted"));
  return ok();
}

Result<void> check_round_trip(Trial& trial) {
  DAVIT_TRY(auto id, trial.provider->read_provider_id(trial.first.id.provider_id()));
  if (id.provider != trial.provider->name()) {
    return broken("the providerID is {}, and name() is '{}'", id.provider_id(),
                  trial.provider->name());
  }
  if (id.id != trial.first.id.id) {
    return broken("the providerID {} of instance {} is read as '{}'", trial.first.id.provider_id(),
                  trial.first.id.id, id.id);
  }
  DAVIT_CHECK(await_present(trial, id));
  id.location.clear();
  id.custom_provider_id.clear();
  return await_present(trial, id);
}

Result<void> check_provider_id_examples(Trial& trial) {
  const auto written = trial.first.id.provider_id();
  bool writes_a_known_form = false;
  for (const auto& [text, id] : trial.subject.provider_ids) {
    DAVIT_TRY(const auto read, trial.provider->read_provider_id(text));
    if (read.id != id) return broken("{} is read as instance '{}', not '{}'", text, read.id, id);
    if (!read.provider.empty() && read.provider != trial.provider->name()) {
      return broken("{} is read as belonging to provider '{}'", text, read.provider);
    }
    writes_a_known_form = writes_a_known_form || form_of(text) == form_of(written);
  }
  if (writes_a_known_form) return ok();
  return broken("it writes {}, which has the form of none of the examples", written);
}

Result<void> check_list(Trial& trial) {
  for (const auto* sample : {&trial.first, &trial.neighbour}) {
    DAVIT_CHECK(await_listed(trial, {}, *sample, "of everything"));
    DAVIT_CHECK(await_listed(trial, {.owner = sample->mark}, *sample, "by owner mark"));
  }
  return ok();
}

Result<void> check_long_list(Trial& trial) {
  LookupBatch made;
  while (made.ids.size() < trial.long_list) {
    const auto spec = trial.spec_named(fmt::format("many-{}", made.ids.size()));
    const auto instance = trial.create(spec, trial.new_mark());
    // A list cannot be longer than the quota.
    if (!instance && instance.error().code == Code::quota_exceeded) break;
    DAVIT_CHECK(instance);
    made.ids.push_back(instance->identifier().id);
  }
  const auto require_all = [&](std::string_view call,
                               const std::set<std::string>& ids) -> Result<void> {
    const auto count =
        std::ranges::count_if(made.ids, [&](const auto& id) { return ids.contains(id); });
    if (std::cmp_equal(count, made.ids.size())) return ok();
    return broken("{} shows {} of {} new instances", call, count, made.ids.size());
  };
  return trial.eventually([&]() -> Result<void> {
    DAVIT_TRY(auto ids, trial.listed({}));
    DAVIT_CHECK(require_all("list", ids));
    if (trial.offers<BatchLookup>()) {
      DAVIT_TRY(const auto found, trial.call(&BatchLookup::find_many, made));
      ids.clear();
      for (const auto& instance : found) ids.insert(instance.identifier().id);
      DAVIT_CHECK(require_all("find_many", ids));
    }
    return trial.offers<OwnedResources>() ? require_all_parts(trial) : ok();
  });
}

Result<void> check_whole_names(Trial& trial) {
  for (const auto* sample : {&trial.first, &trial.neighbour}) {
    for (const auto& name : {sample->spec.name, text::to_upper(sample->spec.name)}) {
      DAVIT_CHECK(await_listed(trial, {.name = name}, *sample, fmt::format("for '{}'", name)));
    }
  }
  const auto& name = trial.first.spec.name;
  DAVIT_TRY(const auto named, trial.listed({.name = name}));
  if (named.contains(trial.neighbour.id.id)) {
    return broken("'{}' is reported under the name '{}'", trial.neighbour.spec.name, name);
  }
  const auto stem = name.substr(0, name.size() - 1);
  for (const auto& near : {stem, name.substr(1), stem + ".", stem + "*", stem + "?", stem + "[1]",
                           stem + "(\\", stem + "1&name=%"}) {
    const auto ids = trial.listed({.name = near});
    if (!ids) return fail(ids.error().within(fmt::format("a list for '{}' failed", near)));
    if (!ids->empty()) return broken("instance {} is reported as '{}'", *ids->begin(), near);
  }
  return ok();
}

Result<void> check_address_order(Trial& trial) {
  // Addresses may still be arriving, so only reads that show the same ones are compared.
  std::vector<std::vector<std::string>> reads;
  constexpr int rounds = 4;
  for (int round = 0; round < rounds; ++round) {
    DAVIT_CHECK(trial.eventually([&]() -> Result<void> {
      DAVIT_TRY(const auto found, trial.find_present(trial.first.id));
      DAVIT_TRY(const auto by_find, ordered_addresses(trial, found));
      DAVIT_TRY(const auto marked,
                trial.call(&Provider::list, InstanceFilter{.owner = trial.first.mark}));
      const auto listed =
          std::ranges::find(marked, found.identifier(), &InstanceStatus::identifier);
      reads.push_back(by_find);
      // A short list is another rule's business.
      if (listed == marked.end()) return ok();
      DAVIT_TRY(const auto by_list, ordered_addresses(trial, *listed));
      reads.push_back(by_list);
      if (std::ranges::is_permutation(by_find, by_list)) return ok();
      return broken("find shows [{}] and list [{}]", text::join(by_find, ", "),
                    text::join(by_list, ", "));
    }));
  }
  for (const auto& read : reads) {
    if (read == reads.back() || !std::ranges::is_permutation(read, reads.back())) continue;
    return broken("the order was [{}] and then [{}]", text::join(read, ", "),
                  text::join(reads.back(), ", "));
  }
  return ok();
}

}  // namespace davit::testing::conformance
