#pragma once

#include <fmt/ostream.h>

#include <davit/cloud/owned/engine.hpp>
#include <davit/cloud/security_group.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

inline SecurityRule tcp_rule(int port, std::string cidr) {
  return {.protocol = "tcp", .port_min = port, .remote_cidr = std::move(cidr)};
}

/// A program that keeps two groups, whose rules name each other.
struct GroupOwner {
  GroupOwner(Simulation& simulation, std::shared_ptr<Provider> used)
      : sim(simulation), provider(std::move(used)), cloud(sim.context(), provider) {}

  /// Forgets all but what was saved.
  void restart() {
    cloud = Cloud(sim.context(), provider);
    record = stored;
  }

  /// One call of the engine.
  Result<owned::Progress> advance(bool removing = false) {
    driver = std::make_shared<SecurityGroupDriver>(cloud, spec);
    const owned::Engine engine(cloud);
    const auto save = std::bind_front(&GroupOwner::store, this);
    return sim.run(removing ? engine.ensure_removed(driver, record, save)
                            : engine.ensure(driver, record, save));
  }

  /// Calls it until it is done or fails, for at most 15 minutes.
  Result<owned::Progress> converge(bool removing = false) {
    for (const auto end = sim.elapsed() + 15min;;) {
      auto progress = advance(removing);
      if (!progress || progress->done()) return progress;
      if (sim.elapsed() > end) return fail(Code::deadline_exceeded, "{}", progress->message);
      sim.run_for(progress->retry_after.value_or(5s));
    }
  }
  Result<owned::Progress> remove() { return converge(true); }

  Task<void> store(owned::Record newest) {
    if (saves_left-- == 0) co_return fail(Code::unavailable, "killed");
    stored = std::move(newest);
    co_return ok();
  }

  [[nodiscard]] SecurityGroups& groups() const { return dynamic_cast<SecurityGroups&>(*provider); }
  std::vector<SecurityGroupStatus> listed() {
    return sim.run(groups().list_security_groups({})).value();
  }
  [[nodiscard]] std::string id(const std::string& key) const {
    const auto* entry = record.find(SecurityGroupDriver::kind, spec.name_prefix + key);
    return entry != nullptr ? entry->id : "none";
  }
  /// In words, as the cloud has them.
  std::vector<std::string> rules_of(const std::string& group_id) {
    std::vector<std::string> rules;
    const auto group = sim.run(groups().find_security_group(group_id)).value();
    for (const auto& rule : group.value_or(SecurityGroupStatus()).rules) {
      rules.push_back(fmt::to_string(fmt::streamed(rule.canonical().value())));
    }
    return rules;
  }

  Simulation& sim;
  std::shared_ptr<Provider> provider;
  Cloud cloud;
  SecurityGroupsSpec spec{
      .name_prefix = "shop-",
      .groups = {{"db", {{.protocol = "tcp", .port_min = 5432, .remote_managed_group = "web"}}},
                 {"web", {{.egress = true}, tcp_rule(443, ""), {.remote_managed_group = "db"}}}}};
  owned::Record record{.mark = {.cluster = "c1", .owner = "groups"}};
  owned::Record stored = record;
  int saves_left = -1;
  std::shared_ptr<SecurityGroupDriver> driver;
};

}  // namespace davit::testing
