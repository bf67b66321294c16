#include <array>
#include <sstream>

#include <unistd.h>

#include <davit/core/detail/background_stream.hpp>
#include <davit/core/printable.hpp>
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

TEST_F(Logs, KeepTerminalControlsAsTextAndCutLongValues) {
  for (const auto format : {LogFormat::text, LogFormat::json}) {
    out.str("");
    logger(format)->info("a\u009B", {{"name", "\u2066b\u2069"}, {"long", std::string(99999, 'x')}});
    EXPECT_THAT(out.str(), HasSubstr(R"("a\u009b")"));
    EXPECT_THAT(out.str(), HasSubstr(R"("\u2066b\u2069")"));
    EXPECT_LT(out.str().size(), 20000U);
  }
}

TEST_F(Logs, UseTheSystemsTimeWithoutAClock) {
  make_stream_logger(out, nullptr, LogLevel::info, LogFormat::text)->info("hello");
  EXPECT_THAT(out.str(), ::testing::MatchesRegex("2[-0-9]{9}T[:.0-9]+Z info +hello\n"));
}

TEST_F(Logs, CountWhatTheStreamRefusedAndResume) {
  std::stringbuf refusing(std::ios::in);
  std::ostream stream(&refusing);
  const auto log = make_stream_logger(stream, nullptr, LogLevel::info, LogFormat::text);
  log->info("one");
  log->info("two");
  refusing = std::stringbuf();
  log->info("three");
  log->info("four");
  EXPECT_THAT(refusing.str(),
              ::testing::MatchesRegex("[^\n]* dropped=2\n[^\n]* three\n[^\n]* four\n"));
}

TEST(BackgroundStream, RefusesTextWhileThePipeIsFullAndLosesNoneThatItTook) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  davit::detail::BackgroundStream stream(ends[1]);
  std::size_t taken = 0;
  while (stream << std::string(1000, 'x') << std::flush) taken += 1000;
  EXPECT_LT(taken, 3U << 20U);

  std::array<char, 4096> bytes{};
  while (taken > 0) taken -= static_cast<std::size_t>(::read(ends[0], bytes.data(), bytes.size()));
  stream.clear();
  EXPECT_TRUE(stream << "!" << std::flush);
  EXPECT_EQ(::read(ends[0], bytes.data(), bytes.size()), 1);
  for (const int end : ends) ::close(end);
}

TEST(Printable, EscapesWhatDrivesATerminalOrReordersTextAndKeepsTheRest) {
  EXPECT_EQ(printable("\x1B[2J\x7F\u009B\u202E\u202C\u200B\u2028"),
            R"(\u001b[2J\u007f\u009b\u202e\u202c\u200b\u2028)");
  EXPECT_EQ(printable("a\r\nb\tc", "\n"), "a \nb c");
  EXPECT_EQ(printable("\x9B\xE2\x82("), "\uFFFD\uFFFD(");
  const std::string names = "\u00E9 \u0645\u200C\u062E \U0001F600 \\u009b";
  EXPECT_EQ(printable(names), names);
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

TEST(Metrics, ASimulationShowsThemAsPrometheusDoes) {
  const Simulation sim;
  PrometheusMetrics real;
  for (auto* metrics : {static_cast<Metrics*>(&real), sim.context().metrics.get()}) {
    metrics->count({"calls_total", "Calls."}, {{"b", "\"\n"}, {"a", "1"}});
    metrics->set({"depth", "Depth."}, {}, 4);
    for (const double seconds : {0.25, 64.0}) {
      metrics->observe({"wait_seconds", "Waits."}, {{"z", "1"}}, seconds);
    }
  }
  const auto expected = real.render();
  const auto shown = sim.metrics();
  EXPECT_THAT(text::split(shown, '\n'),
              ::testing::UnorderedElementsAreArray(text::split(expected, '\n')));
}

}  // namespace
}  // namespace davit::testing
