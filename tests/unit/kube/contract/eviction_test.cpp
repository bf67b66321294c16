#include "contract.hpp"

namespace davit::kube {
namespace {

constexpr Resource budgets{"policy", "v1", "poddisruptionbudgets", "PodDisruptionBudget", true};

class EvictionContract : public Contract {
 protected:
  void add_pod(const std::string& name, const std::string& phase = "Running",
               const std::string& ready = "True") {
    ASSERT_THAT(create(pods, name, R"({"metadata": {"labels": {"app": "a"}},
        "spec": {"nodeName": "n", "containers": [{"name": "c", "image": "i"}]}})"),
                IsOk());
    ASSERT_THAT(patch(pods, name + "/status",
                      R"({"status": {"phase": ")" + phase +
                          R"(", "conditions": [{"type": "Ready", "status": ")" + ready + "\"}]}}"),
                IsOk());
  }

  void add_budget(const std::string& name,
                  const std::string& selector = R"({"matchLabels": {"app": "a"}})") {
    ASSERT_THAT(
        create(budgets, name, R"({"spec": {"minAvailable": 1, "selector": )" + selector + "}}"),
        IsOk());
  }

  /// As the disruption controller would.
  void allow(int disruptions) {
    const auto status = fmt::format(R"({{"status": {{"observedGeneration": 1, "expectedPods": 2,
        "desiredHealthy": 1, "currentHealthy": {}, "disruptionsAllowed": {}}}}})",
                                    disruptions + 1, disruptions);
    ASSERT_THAT(patch(budgets, "b/status", status), IsOk());
  }

  Reply evict(const std::string& name, const std::string& options = "{}") {
    return create(
        pods, name + "/eviction",
        R"({"apiVersion": "policy/v1", "kind": "Eviction", "deleteOptions": )" + options + "}");
  }

  bool is_terminating(const std::string& name) {
    return parse_timestamp(at(get(pods, name), "/metadata/deletionTimestamp")).has_value();
  }
};

TEST_F(EvictionContract, AnEvictedPodStaysUntilItsKubeletDeletesIt) {
  add_pod("p");
  EXPECT_THAT(names(pods, {.field_selector = "spec.nodeName=n"}), IsOkAnd(ElementsAre("p")));
  EXPECT_THAT(names(pods, {.field_selector = "status.phase!=Running"}), IsOkAnd(IsEmpty()));
  EXPECT_THAT(evict("p", R"({"preconditions": {"uid": "other"}})"), FailsWith(Code::conflict));
  EXPECT_FALSE(is_terminating("p"));

  EXPECT_THAT(evict("p"), IsOk());
  EXPECT_EQ(at(get(pods, "p"), "/metadata/deletionGracePeriodSeconds"), "30");
  for (const int grace : {10, 20}) {
    EXPECT_THAT(remove(pods, "p", {.grace_period_seconds = grace}), IsOk());
    EXPECT_EQ(at(get(pods, "p"), "/metadata/deletionGracePeriodSeconds"), "10");
  }
  EXPECT_THAT(remove(pods, "p", {.grace_period_seconds = 0}), IsOk());
  EXPECT_THAT(evict("p"), FailsWith(Code::not_found));
}

TEST_F(EvictionContract, ABudgetAdmitsOnlyWhatItsStatusAllows) {
  add_pod("p");
  add_pod("q");
  add_budget("b");
  const auto unprocessed = evict("p");
  ASSERT_THAT(unprocessed, FailsWith(Code::throttled, "budget b is still being processed"));
  EXPECT_EQ(unprocessed.error().retry_after, 10s);

  allow(1);
  EXPECT_THAT(evict("p"), IsOk());
  EXPECT_EQ(at(get(budgets, "b"), "/status/disruptionsAllowed"), "0");
  EXPECT_THAT(evict("p"), IsOk());
  const auto blocked = evict("q");
  ASSERT_THAT(blocked, FailsWith(Code::throttled, "budget b"));
  EXPECT_EQ(blocked.error().retry_after, std::nullopt);
  EXPECT_TRUE(is_terminating("p"));
  EXPECT_FALSE(is_terminating("q"));
}

TEST_F(EvictionContract, PodsThatServeNoOnePassABudget) {
  add_pod("pending", "Pending");
  add_pod("unready", "Running", "False");
  add_pod("done", "Succeeded");
  add_budget("b");
  allow(0);
  for (const char* name : {"pending", "unready", "done"}) EXPECT_THAT(evict(name), IsOk()) << name;
  EXPECT_THAT(names(pods, {}), IsOkAnd(ElementsAre("pending", "unready")));
}

TEST_F(EvictionContract, OnlyOneBudgetMayCoverAPod) {
  add_pod("p");
  add_pod("q");
  add_budget("none", "null");
  add_budget("others", R"({"matchExpressions": [{"key": "app", "operator": "NotIn",
      "values": ["a"]}]})");
  EXPECT_THAT(evict("p"), IsOk());
  add_budget("b");
  add_budget("all", "{}");
  EXPECT_THAT(evict("q"), FailsWith(Code::unavailable, "more than one PodDisruptionBudget"));
}

TEST_F(EvictionContract, ADryRunSpendsNoBudget) {
  add_pod("p");
  add_budget("b");
  allow(1);
  client = client.with_options({.dry_run = true});
  EXPECT_THAT(evict("p"), IsOk());
  EXPECT_FALSE(is_terminating("p"));
  EXPECT_EQ(at(get(budgets, "b"), "/status/disruptionsAllowed"), "1");
}

}  // namespace
}  // namespace davit::kube
