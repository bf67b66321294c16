#include <davit/core/concurrency.hpp>
#include <davit/kit/login.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

/// Each login takes a second, and gives its own number as the token.
class Logins : public ::testing::Test {
 protected:
  Task<kit::Grant<int>> fetch() {
    auto& clock = *sim.context().clock;
    const int number = ++fetches;
    DAVIT_CO_CHECK(co_await clock.sleep_for(1s));
    if (refuse) co_return fail(Code::unauthenticated, "wrong password");
    co_return kit::Grant<int>{std::make_shared<int>(number), clock.after(50min), clock.after(1h)};
  }

  Task<void> collect(std::vector<int>& tokens) {
    const auto token = co_await login.get();
    tokens.push_back(token ? **token : 0);
    co_return ok();
  }

  /// Zero stands for an error.
  std::vector<int> tokens_of(int callers) {
    std::vector<int> tokens;
    std::vector<Task<void>> calls;
    for (int caller = 0; caller < callers; ++caller) calls.push_back(collect(tokens));
    EXPECT_THAT(sim.run(run_all(std::move(calls))), IsOk());
    return tokens;
  }

  Simulation sim;
  int fetches = 0;
  bool refuse = false;
  kit::Login<int> login{sim.context(), "Acme", [this] { return fetch(); }};
};

TEST_F(Logins, CallersShareOneRequestAndDoNotWaitForARenewal) {
  EXPECT_EQ(tokens_of(3), (std::vector{1, 1, 1}));
  sim.run_for(55min);
  EXPECT_EQ(tokens_of(3), (std::vector{1, 1, 2}));
}

TEST_F(Logins, CallersShareARefusalUntilTheBackOffEnds) {
  refuse = true;
  EXPECT_EQ(tokens_of(500), std::vector(500, 0));
  EXPECT_EQ(sim.run(login.get()).error().message, "log in to Acme: wrong password");
  EXPECT_EQ(fetches, 1);

  refuse = false;
  sim.run_for(2s);
  EXPECT_EQ(tokens_of(1), std::vector{2});
}

TEST_F(Logins, AFailedRenewalKeepsTheTokenUntilItExpires) {
  EXPECT_EQ(tokens_of(1), std::vector{1});
  refuse = true;
  sim.run_for(55min);
  EXPECT_EQ(tokens_of(1), std::vector{1});
  sim.run_for(5min);
  EXPECT_EQ(tokens_of(1), std::vector{0});
}

TEST_F(Logins, OnlyTheLatestTokenCanBeRejected) {
  const auto first = sim.run(login.get()).value();
  login.reject(*first);
  EXPECT_EQ(tokens_of(1), std::vector{2});
  login.reject(*first);
  EXPECT_EQ(tokens_of(1), std::vector{2});
}

TEST_F(Logins, NewCredentialsEndTheBackOff) {
  refuse = true;
  EXPECT_EQ(tokens_of(1), std::vector{0});
  refuse = false;
  login.reset();
  EXPECT_EQ(tokens_of(1), std::vector{2});
}

}  // namespace
}  // namespace davit::testing
