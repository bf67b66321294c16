#include "fleet.hpp"

namespace davit::testing {
namespace {

NodeRollout rollout_with(std::string_view spec) {
  const auto document = json::Document::parse(fmt::format(R"({{"spec": {}}})", spec)).value();
  return NodeRollout::from_json(document.root()).value();
}

/// "open", or when it opens. 2030-01-04 is a Friday.
std::string window_at(std::string_view windows, std::string_view day_and_time) {
  const auto now = parse_timestamp(fmt::format("2030-01-{}Z", day_and_time)).value_or(WallTime());
  const auto closed = rollout_with(fmt::format(R"({{"windows": {}}})", windows)).why_closed(now);
  return closed ? closed->message.substr(closed->message.find("2030-01-") + 8) : "open";
}

TEST(UpdateWindow, RunsPastMidnightFromTheDayOnWhichItOpens) {
  constexpr auto friday_night = R"([{"days": ["Fri"], "start": "22:00", "end": "04:00"}])";
  EXPECT_EQ(window_at(friday_night, "04T03:00:00"), "04T22:00:00Z");
  EXPECT_EQ(window_at(friday_night, "04T21:59:59"), "04T22:00:00Z");
  EXPECT_EQ(window_at(friday_night, "04T22:00:00"), "open");
  EXPECT_EQ(window_at(friday_night, "05T03:59:59"), "open");
  EXPECT_EQ(window_at(friday_night, "05T04:00:00"), "11T22:00:00Z");
  EXPECT_EQ(window_at(friday_night, "05T23:00:00"), "11T22:00:00Z");
}

TEST(UpdateWindow, AnyOfSeveralOpensTheRollout) {
  constexpr auto two = R"([{"days": ["Sun"], "start": "00:00", "end": "24:00"},
                           {"start": "12:30", "end": "12:45"}])";
  EXPECT_EQ(window_at(two, "05T12:40:00"), "open");
  EXPECT_EQ(window_at(two, "05T13:00:00"), "06T00:00:00Z");
  EXPECT_EQ(window_at(two, "06T23:59:59"), "open");
  EXPECT_EQ(window_at(two, "07T00:00:00"), "07T12:30:00Z");
  EXPECT_EQ(window_at("[]", "07T00:00:00"), "open");
}

TEST(UpdatePolicy, NamesTheFieldThatIsWrong) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {R"({"windows": [{"start": "9:00", "end": "10:00"}]})", "windows[0]: start is '9:00'"},
      {R"({"windows": [{"start": "24:00", "end": "10:00"}]})", "start is '24:00'"},
      {R"({"windows": [{"start": "09:00", "end": "10:60"}]})", "end is '10:60'"},
      {R"({"windows": [{"start": "09:00", "end": "24:01"}]})", "end is '24:01'"},
      {R"({"windows": [{"start": "09:00"}]})", "windows[0].end: it is required"},
      {R"({"windows": [{"start": "09:00", "end": "09:00"}]})", "start and end are equal"},
      {R"({"windows": [{"start": "09:00", "end": "10:00", "days": []}]})", "names no day"},
      {R"({"windows": [{"start": "09:00", "end": "10:00", "days": ["Mo"]}]})",
       "days[0]: expected one of Mon, Tue, Wed, Thu, Fri, Sat, Sun, not 'Mo'"},
      {R"({"windows": "nightly"})", "spec.windows: expected a list"},
      {R"({"maxConcurrent": 0})", "spec.maxConcurrent"},
      {R"({"maxFailures": -1})", "spec.maxFailures"},
      {R"({"timeouts": {"drain": "soon"}})", "spec.timeouts.drain"},
      {R"({"timeouts": {"reboot": "0s"}})", "spec.timeouts.reboot"},
      {R"({"backoff": "2000000h"})", "spec.backoff"},
      {R"({"version": "../1"})", "spec.version"},
  };
  for (const auto& [spec, complaint] : cases) {
    const auto closed = rollout_with(spec).why_closed(WallTime()).value_or(update::Cause());
    EXPECT_EQ(closed.reason, "InvalidPolicy") << spec;
    EXPECT_THAT(closed.message, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace davit::testing
