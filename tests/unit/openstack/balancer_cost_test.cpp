#include "balancer_fixture.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

class OctaviaCost : public OnFakeOctavia {
 protected:
  /// Settles every Service, sixteen at a time, and gives the number of requests.
  std::size_t requests_for_all() {
    fake.reset_request_counts();
    std::size_t next = 0;
    std::vector<Task<void>> workers;
    for (int at = 0; at < 16; ++at) workers.push_back(work_on_services(next));
    EXPECT_THAT(sim.run(run_all(std::move(workers))), IsOk());
    return fake.requests();
  }

  Task<void> work_on_services(std::size_t& next) {
    while (next < services.size()) DAVIT_CO_CHECK(co_await settle(services[next++]));
    co_return ok();
  }

  void add_services(int count) {
    for (int at = 0; at < count; ++at) service(fmt::format("s{}", at));
  }
};

// Upstream takes 18 to create, 6 to look, 8 for a Node and 12 to delete.
TEST_F(OctaviaCost, IsNoMoreThanUpstreamsForOneService) {
  const auto third = add_node("node-3");
  auto& web = service("web");
  EXPECT_EQ(requests_for_all(), 18U) << "with the login and Octavia's version";
  EXPECT_EQ(fake.writes(), 2U);
  EXPECT_EQ(requests_for_all(), 5U);
  web.spec.members.push_back(third);
  EXPECT_EQ(requests_for_all(), 8U);
  EXPECT_EQ(fake.writes(), 1U);
  fake.reset_request_counts();
  ASSERT_THAT(remove(web), IsOk());
  EXPECT_EQ(fake.requests(), 12U);
  EXPECT_EQ(fake.writes(), 2U);
}

TEST_F(OctaviaCost, OfARestartIsAtMostOneAndAHalfRequestsAService) {
  restart({{"manage-security-groups", "true"}, {"create-monitor", "true"}});
  add_services(50);
  requests_for_all();
  restart();
  EXPECT_EQ(requests_for_all(), 60U);
  EXPECT_EQ(fake.writes(), 0U);
}

TEST_F(OctaviaCost, OfATakeOverIsAtMostOneAndAHalfRequestsAService) {
  add_services(50);
  for (auto& one : services) run_upstream(one);
  EXPECT_EQ(requests_for_all(), 57U);
  EXPECT_EQ(fake.writes(), 0U);
}

TEST_F(OctaviaCost, OfANewNodeIsOneWriteForEachPool) {
  const auto third = add_node("node-3");
  add_services(20);
  for (auto& one : services) one.spec.ports.push_back({"UDP", 53, 30053});
  requests_for_all();
  sim.run_for(1min);
  for (auto& one : services) one.spec.members.push_back(third);
  EXPECT_LE(requests_for_all(), 20U * 13);
  EXPECT_EQ(fake.writes(), 40U);
}

TEST_F(OctaviaCost, OfALoneServiceDoesNotGrowWithTheProject) {
  add_services(20);
  requests_for_all();
  restart();
  record_requests();
  ASSERT_THAT(ensure(services.front()), IsOk());
  for (const auto& request : sent) {
    EXPECT_FALSE(request.url.ends_with("?project_id=project-a")) << request.url;
  }
}

TEST_F(OctaviaCost, NeverComesOfTrustingAStaleList) {
  fake.options().balancer_update_time = {};
  add_services(4);
  requests_for_all();
  restart();
  requests_for_all();
  auto& web = services.front();
  for (const auto* limit : {"9", "-1"}) {
    web.annotate("connection-limit", limit);
    ASSERT_THAT(ensure(web), IsOk());
    EXPECT_THAT(values("listeners", "connection_limit"), ::testing::Contains(limit));
  }
  EXPECT_THAT(values("listeners", "connection_limit"), ::testing::Each("-1"));
}

}  // namespace
}  // namespace davit::testing
