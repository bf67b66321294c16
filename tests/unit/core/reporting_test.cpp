#include <sstream>

#include <davit/core/prometheus.hpp>
#include <davit/core/secret.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

using ::testing::HasSubstr;

class Logs : public ::testing::Test {
 protected:
  std::shared_ptr<Logger> logger(LogFormat format) {
    return make_stream_logger(out, sim.context().clock, LogLevel::info, format);
  }

  Simulation sim;
  std::ostringstream out;
};

TEST_F(Logs, TextQuotesWhatCouldForgeALineOrAField) {
  const auto log = logger(LogFormat::text);
  log->debug("below the level");
  log->info("a\nb", {{"plain", "n-1"}, {"none", ""}, {"forged", "x y=z"}, {"bytes", "\xFF"}});
  EXPECT_EQ(out.str(),
            "2030-01-01T00:00:00.000000Z info    \"a\\nb\" plain=n-1 none=\"\" forged=\"x y=z\" "
            "bytes=\"\uFFFD\"\n");
}

TEST_F(Logs, JsonKeepsAFieldThatIsNamedLikeItsOwn) {
  logger(LogFormat::json)->warning("a\n", {{"node", "n"}, {"message", "theirs"}});
  EXPECT_EQ(out.str(), R"({"time":"2030-01-01T00:00:00.000000Z","level":"warning","message":"a\n",)"
                       R"("node":"n","fields.message":"theirs"})"
                       "\n");
}

TEST(Prometheus, RendersEachKindOfSeries) {
  constexpr Metric calls{.name = "calls_total", .help = "Calls."};
  PrometheusMetrics metrics;
  metrics.count(calls, {{"a", "1"}, {"b", "2"}});
  metrics.count(calls, {{"b", "2"}, {"a", "1"}});
  metrics.count(calls, {{"a", "\"\n\xFF"}});
  metrics.set({.name = "depth"}, {}, 9);
  metrics.set({.name = "depth"}, {}, 4);
  metrics.observe({.name = "wait_seconds"}, {}, 0.75);
  for (const auto* line :
       {"# HELP calls_total Calls.\n", "calls_total{a=\"1\",b=\"2\"} 2\n",
        "calls_total{a=\"\\\"\\n\uFFFD\"} 1\n", "depth 4\n", "wait_seconds_bucket{le=\"0.5\"} 0\n",
        "wait_seconds_bucket{le=\"1\"} 1\n"}) {
    EXPECT_THAT(metrics.render(), HasSubstr(line));
  }
}

TEST(Secrets, AreNotPrintedAndCanBeTakenOutOfText) {
  const Secret secret("red");
  EXPECT_EQ(::testing::PrintToString(secret), "[redacted]");
  EXPECT_EQ(secret.redact("redred, red"), "[redacted][redacted], [redacted]");
  EXPECT_EQ(Secret().redact("text"), "text");
}

TEST(Errors, KeepTheirCodeAndWaitWithinAnOperation) {
  const Error error{.code = Code::throttled, .message = "slow down", .retry_after = Duration(5)};
  EXPECT_EQ(::testing::PrintToString(error.within("list")), "throttled: list: slow down");
  EXPECT_EQ(error.within("list").retry_after, Duration(5));
}

}  // namespace
}  // namespace davit::testing
