#include "site.hpp"

namespace davit::service {
namespace {

/// The whole life of an instance and a binding, with one crash in it.
struct CrashedLife : Site {
  CrashedLife(bool asynchronous, bool leave) : leave_after_crash(leave) {
    // A crash is followed by this wait, and `reach` looks at each second of it.
    options.request_timeout = 3s;
    if (asynchronous) broker.options().operation_time = 2s;
  }

  [[nodiscard]] bool shows(const std::string& name, const std::string& synced) {
    return condition(name).starts_with(synced);
  }

  /// False if the user gives up after the crash.
  bool reach(const std::function<bool()>& goal) {
    for (int second = 0; second < 600 && !goal(); ++second) {
      run(1s);
      if (!std::exchange(struck, false)) continue;
      harness.restart();
      crashed = true;
      if (std::exchange(leave_after_crash, false)) return false;
    }
    EXPECT_TRUE(goal()) << condition("db") << " / " << condition("app");
    EXPECT_LE(broker.instances().size(), 1U);
    EXPECT_LE(broker.bindings().size(), 1U);
    return true;
  }

  void use() {
    add_instance();
    add_binding();
    if (!reach([&] { return shows("app", "True Bound"); })) return;
    EXPECT_EQ(broker.bindings().at(0).credentials["password"].as_string(),
              secret("app").data["password"].reveal());
    change_instance(R"({"planName": "large"})");
    if (!reach([&] { return shows("db", "True Updated"); })) return;
    EXPECT_EQ(broker.instances().at(0).subject.plan_id, "large-id");
  }

  /// Says whether the crash came.
  bool live() {
    // The first provision and the first bind fail, so that mitigation is crashed too.
    broker.inject({.verb = Api::provision, .kind = Fault::Kind::fail_after_effect});
    broker.inject({.verb = Api::bind, .kind = Fault::Kind::fail_after_effect});
    use();
    leave_after_crash = false;
    remove(instance_resource, "db");
    remove(binding_resource, "app");
    remove(broker_resource, "data");
    remove(secret_resource, "login");
    reach([&] {
      return !exists(instance_resource, "db") && !exists(binding_resource, "app") &&
             !exists(broker_resource, "data");
    });
    EXPECT_THAT(broker.instances(), IsEmpty());
    EXPECT_THAT(broker.bindings(), IsEmpty());
    EXPECT_THAT(harness.server().list<kube::SecretObject>(), IsEmpty());
    return crashed;
  }

  bool leave_after_crash;
  bool struck = false;
  bool crashed = false;
};

/// Whether the broker is asynchronous, and whether everything is deleted right after the crash.
class Crash : public ::testing::TestWithParam<std::tuple<bool, bool>> {
 protected:
  /// Crashes at the first call, then at the second, until there is none left. Gives their number.
  static int at_each_call(const std::function<void(CrashedLife&, int)>& arm) {
    for (int call = 0;; ++call) {
      SCOPED_TRACE(fmt::format("call {}", call));
      CrashedLife life(std::get<0>(GetParam()), std::get<1>(GetParam()));
      arm(life, call);
      if (!life.live() || HasFailure()) return call;
    }
  }
};

TEST_P(Crash, BeforeOrAfterAnyCallOfTheBrokerLeavesNoOrphan) {
  for (const auto kind : {Fault::Kind::hang, Fault::Kind::hang_after_effect}) {
    const int calls = at_each_call([kind](CrashedLife& life, int call) {
      life.broker.inject({.kind = kind,
                          .before = [&life](const auto& /*call*/) { life.struck = true; },
                          .skip = call});
    });
    EXPECT_GE(calls, 10);
  }
}

using CrashAtAWrite = Crash;

TEST_P(CrashAtAWrite, ToKubernetesLeavesNoOrphan) {
  int writes = 0;
  for (const std::string resource : {"serviceinstances", "serviceinstances/status",
                                     "servicebindings", "servicebindings/status", "secrets"}) {
    for (const std::string verb : {"patch", "create", "delete"}) {
      if (verb != "patch" && resource != "secrets") continue;
      SCOPED_TRACE(fmt::format("{} {}", verb, resource));
      writes += at_each_call([&](CrashedLife& life, int call) {
        life.harness.server().inject(
            {.match = {.verb = verb, .resource = resource},
             .kind = testing::ApiFault::Kind::hang,
             .before = [&life](const auto& /*call*/) { life.struck = true; },
             .skip = call});
      });
    }
  }
  EXPECT_GE(writes, 25);
}

INSTANTIATE_TEST_SUITE_P(Service, Crash, ::testing::Combine(::testing::Bool(), ::testing::Bool()));
INSTANTIATE_TEST_SUITE_P(Service, CrashAtAWrite,
                         ::testing::Values(std::tuple(false, false), std::tuple(true, true)));

TEST(StaleCache, NeverCausesASecondOperation) {
  for (const bool asynchronous : {false, true}) {
    Site site;
    // Every object is reconciled several times before its last write shows in the cache.
    site.options.sync_period = 2s;
    site.harness.server().set_watch_delay(7s);
    if (asynchronous) site.broker.options().operation_time = 3s;
    site.add_instance();
    site.add_binding();
    site.run(90s);
    ASSERT_THAT(site.condition("app"), StartsWith("True Bound"));
    site.change_instance(R"({"planName": "large"})");
    site.run(40s);
    site.remove(instance_resource, "db");
    site.remove(binding_resource, "app");
    site.run(2min);
    EXPECT_THAT(site.changes(), ElementsAre("PUT", "PUT", "PATCH", "DELETE", "DELETE"));
    EXPECT_FALSE(site.exists(instance_resource, "db"));
  }
}

}  // namespace
}  // namespace davit::service
