#include <algorithm>
#include <array>
#include <iostream>

#include <gtest/gtest.h>

#include <davit/cloud/instance_actions.hpp>
#include <davit/cloud/routes.hpp>
#include <davit/cloud/security_group.hpp>
#include <davit/testing/simulation.hpp>

#include "rules.hpp"

namespace davit::testing {
namespace conformance {
namespace {

using Outcome = RuleVerdict::Outcome;

struct Rule {
  std::string_view name;
  std::string_view statement;
  Result<void> (*check)(Trial&) = nullptr;
  /// The rule that must have held, so that one fault is reported once.
  std::string_view after;
  /// Why it does not apply; empty if it does.
  std::string_view (*exemption)(const Trial&) = nullptr;
};

template <class Interface>
std::string_view unless_offered(const Trial& trial) {
  return trial.offers<Interface>() ? "" : "the provider lacks this capability";
}

std::string_view unless_floating_ips_releasable(const Trial& trial) {
  if (!trial.offers<FloatingIps>()) return unless_offered<FloatingIps>(trial);
  return trial.offers<OwnedResources>() ? "" : "the address could not be released";
}

std::string_view unless_route_allowed(const Trial& trial) {
  if (!trial.offers<Routes>()) return unless_offered<Routes>(trial);
  return trial.subject.route_destination.empty() ? "the subject gives no `route_destination`" : "";
}

std::string_view unless_regional(const Trial& trial) {
  return trial.scope.region.empty() ? "the cloud has no regions" : "";
}

std::string_view unless_named(const Trial& trial) {
  return trial.created.front().name().empty() ? "the cloud does not name its instances" : "";
}

std::string_view unless_outages_given(const Trial& trial) {
  return trial.subject.outages.empty() ? "the subject gives no `outages`" : "";
}

std::string_view unless_provider_ids_given(const Trial& trial) {
  return trial.subject.provider_ids.empty() ? "the subject gives no `provider_ids`" : "";
}

std::string_view unless_lost_reply_given(const Trial& trial) {
  return trial.subject.lost_reply ? "" : "the subject gives no `lost_reply`";
}

std::string_view unless_long_list_allowed(const Trial& trial) {
  return trial.long_list > 0 ? "" : "the subject gives no `long_list`";
}

std::string_view unless_metadata_given(const Trial& trial) {
  return trial.subject.spec.metadata.empty() ? "the sample spec has no metadata" : "";
}

std::string_view unless_parts_named(const Trial& trial) {
  const auto* resources = dynamic_cast<const OwnedResources*>(trial.provider.get());
  return resources != nullptr && resources->parts_of(trial.first.spec)
             ? ""
             : "the provider has no `parts_of`";
}

// They share their instances, since a real cloud takes seconds to make one.
constexpr auto rules = std::to_array<Rule>({
    {"scope", "The provider has a name, and a steady scope with a project", check_scope},
    {"declared-capabilities", "It implements exactly the capabilities that it declares",
     check_declared_capabilities, "scope"},
    {"create", "create makes an instance that bears the owner mark", check_create, "scope"},
    {"lookup-present", "find shows a new instance, running, with its scope and mark", check_present,
     "create"},
    {"cancellation", "A cancelled call ends at once, invents no answer and harms no other call",
     check_cancellation, "lookup-present"},
    {"lookup-not-mine", "find answers NotMine for a location that is out of reach", check_not_mine,
     "lookup-present", unless_regional},
    {"lookup-cannot-tell", "Cut off from the cloud, find, list and destroy fail", check_cannot_tell,
     "lookup-present", unless_outages_given},
    {"provider-id-round-trip", "An instance is found by its providerID, and by its bare id",
     check_round_trip, "lookup-present"},
    {"provider-id-examples",
     "It reads the providerIDs of real Nodes, and writes one of their forms",
     check_provider_id_examples, "provider-id-round-trip", unless_provider_ids_given},
    {"complete-list", "list holds every instance that passes its filter", check_list,
     "lookup-present"},
    {"whole-name-matching", "A name matches whole, in any letter case, and is never a pattern",
     check_whole_names, "complete-list", unless_named},
    {"stable-address-order", "Every read gives an instance's addresses in the same order",
     check_address_order, "lookup-present"},
    {"repeated-create", "create makes no second instance for a mark that it can see",
     check_repeated_create, "complete-list"},
    {"lost-reply", "A create whose reply is lost says that it may have taken effect",
     check_lost_reply, "complete-list", unless_lost_reply_given},
    {"no-adoption", "An instance is told from its namesake by its mark", check_no_adoption,
     "complete-list"},
    {"spec-fields", "Each field of a spec is honoured, or refused by name", check_spec_fields,
     "lookup-present"},
    {"metadata", "A status that shows any metadata shows the spec's", check_metadata,
     "lookup-present", unless_metadata_given},
    {"spec-check", "check_spec passes and refuses what create does, and makes nothing",
     check_spec_check, "spec-fields", unless_offered<SpecCheck>},
    {"part-names", "parts_of gives the names that list_owned shows", check_part_names,
     "lookup-present", unless_parts_named},
    {"power-control", "stop and start take effect and may be repeated; stopped is not absent",
     check_power_control, "lookup-present", unless_offered<PowerControl>},
    {"floating-ips", "A mark gets one address, and none is taken from another instance",
     check_floating_ips, "lookup-present", unless_floating_ips_releasable},
    {"security-groups", "Groups bear their mark, show the rules that were added, and are deleted",
     check_security_groups, "scope", unless_offered<SecurityGroups>},
    {"routes", "A route is added and removed, also twice or beside a bad one, and no other changes",
     check_routes, "lookup-present", unless_route_allowed},
    {"diagnostics", "diagnose reports findings, and no problem where all works", check_diagnostics,
     "scope", unless_offered<Diagnostics>},
    {"balancer-create", "A load balancer comes to have a status, and is listed by its mark",
     check_balancer_create, "lookup-present", unless_balancers_offered},
    {"balancer-steady", "A load balancer that matches its spec takes no write",
     check_balancer_steady, "balancer-create"},
    {"balancer-edits", "A load balancer follows edits of ports and members, and keeps its status",
     check_balancer_edits, "balancer-steady"},
    {"balancer-isolation", "Neither a name nor a recorded id makes another mark's part ours",
     check_balancer_isolation, "balancer-create"},
    {"balancer-lost-reply", "No part of a load balancer is made twice after a lost reply",
     check_balancer_lost_reply, "balancer-isolation"},
    {"balancer-removal", "A removal leaves no part, and needs no spec", check_balancer_removal,
     "lookup-present", unless_balancers_offered},
    {"lookup-absent", "A deleted instance, and no other, becomes Absent in the provider's scope",
     check_absent, "lookup-present"},
    {"reboot", "A rebooted instance runs again, and one that is gone is not found", check_reboot,
     "lookup-absent", unless_offered<RebootControl>},
    {"console-output", "The console of a running instance can be read", check_console_output,
     "lookup-absent", unless_offered<ConsoleOutput>},
    {"batch-lookup", "find_many shows what exists, whatever else it is asked for",
     check_batch_lookup, "lookup-absent", unless_offered<BatchLookup>},
    {"owned-resources", "Marked resources are listed, and removing one may be repeated",
     check_owned_resources, "lookup-absent", unless_offered<OwnedResources>},
    {"confirmed-removal", "remove_if_found reads the mark, and tells a deletion from a not-found",
     check_confirmed_removal, "lookup-absent", unless_offered<ConfirmedRemoval>},
    {"repeated-delete", "destroy succeeds for an instance that is going or gone",
     check_repeated_delete, "lookup-absent"},
    {"long-list", "No list is cut short, however many instances there are", check_long_list,
     "complete-list", unless_long_list_allowed},
    {"nothing-leaked", "Clean-up by the owner mark leaves nothing behind", check_nothing_leaked,
     "scope"},
});

RuleVerdict judge(const Rule& rule, Trial& trial, const std::vector<RuleVerdict>& earlier) {
  const auto verdict = [&](Outcome outcome, std::string_view detail) {
    return RuleVerdict{std::string(rule.name), std::string(rule.statement), outcome,
                       std::string(detail)};
  };
  const auto needed = std::ranges::find(earlier, rule.after, &RuleVerdict::rule);
  if (needed != earlier.end() && needed->outcome != Outcome::held) {
    return verdict(Outcome::skipped, fmt::format("it needs the rule '{}'", rule.after));
  }
  try {
    if (rule.exemption != nullptr) {
      const auto reason = rule.exemption(trial);
      if (!reason.empty()) return verdict(Outcome::skipped, reason);
    }
    const auto result = rule.check(trial);
    return result ? verdict(Outcome::held, "") : verdict(Outcome::broken, result.error().message);
  } catch (const std::exception& thrown) {
    return verdict(Outcome::broken, fmt::format("an exception: {}", thrown.what()));
  }
}

std::vector<RuleVerdict> judge_all(EventLoop& loop, const ConformanceSubject& subject) {
  auto provider = subject.make ? subject.make(loop.context()) : broken("`make` is not set");
  if (!provider || *provider == nullptr) {
    return {{"factory", "The subject's `make` gives a provider", Outcome::broken,
             provider ? "it gave a null pointer" : provider.error().message}};
  }
  Trial trial(loop, subject, *std::move(provider));
  std::vector<RuleVerdict> verdicts;
  verdicts.reserve(rules.size());
  for (const auto& rule : rules) verdicts.push_back(judge(rule, trial, verdicts));
  return verdicts;
}

}  // namespace
}  // namespace conformance

std::vector<RuleVerdict> check_conformance(const ConformanceSubject& subject) {
  if (subject.real_time) {
    RealTimeLoop loop;
    return conformance::judge_all(loop, subject);
  }
  Simulation simulation;
  return conformance::judge_all(simulation, subject);
}

void expect_conformance(const ConformanceSubject& subject) {
  for (const auto& verdict : check_conformance(subject)) {
    if (verdict.outcome == RuleVerdict::Outcome::broken) {
      ADD_FAILURE() << verdict;
    } else {
      std::cout << verdict << '\n';
    }
  }
}

std::ostream& operator<<(std::ostream& out, const RuleVerdict& verdict) {
  switch (verdict.outcome) {
    case RuleVerdict::Outcome::held:
      return out << "held    " << verdict.rule;
    case RuleVerdict::Outcome::skipped:
      return out << "skipped " << verdict.rule << ": " << verdict.detail;
    case RuleVerdict::Outcome::broken:
      break;
  }
  return out << "BROKEN  " << verdict.rule << "\n  rule: " << verdict.statement
             << "\n  seen: " << verdict.detail;
}

}  // namespace davit::testing
