#include <davit/core/random.hpp>
#include <davit/core/time.hpp>
#include <davit/testing/matchers.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

TEST(Durations, ReadAsInGo) {
  const std::vector<std::pair<std::string, Duration>> cases{
      {"0", 0s},
      {"-0", 0s},
      {"+5s", 5s},
      {"-1.5h", -90min},
      {".5s", 500ms},
      {"5.s", 5s},
      {"2h45m", 165min},
      {"1us", 1us},
      {"1\u00B5s", 1us},
      {"1\u03BCs", 1us},
      {"1s1h", 3601s},
      {"0.3333333333333333333333h", 20min - 1ns},
      {"9223372036854775807ns", Duration::max()}};
  for (const auto& [text, duration] : cases) EXPECT_EQ(parse_duration(text), duration) << text;
}

TEST(Durations, RefuseWhatGoRefuses) {
  for (const auto* text : {"", "5", "-", "s", ".s", "1d", "1S", "1 s", " 1s", "1h-1m", "1e3s",
                           "1.2.3s", "9223372036854775808ns", "2562048h", "2562047h1h"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
}

TEST(Durations, PrintAsInGo) {
  EXPECT_EQ(format_duration(0s), "0s");
  EXPECT_EQ(format_duration(1100ns), "1.1\u00B5s");
  EXPECT_EQ(format_duration(-2200us), "-2.2ms");
  EXPECT_EQ(format_duration(90s), "1m30s");
  EXPECT_EQ(format_duration(1h), "1h0m0s");
  EXPECT_EQ(format_duration(Duration::min()), "-2562047h47m16.854775808s");
}

TEST(Durations, ReadBackWhatIsPrinted) {
  const auto random = make_seeded_random(7);
  for (unsigned round = 0; round < 630; ++round) {
    const Duration duration(random->next() >> (1 + round % 63));
    EXPECT_EQ(parse_duration(format_duration(duration)), duration);
  }
}

TEST(Timestamps, ReadZonesAndFractions) {
  const WallTime noon(1709208000s);
  for (const auto* text : {"2024-02-29T12:00:00Z", "2024-02-29t12:00:00z", "2024-02-29 12:00:00",
                           "2024-02-29T12:00:00.000000", "2024-02-29T17:30:00+05:30",
                           "2024-02-29T13:00:00+0100", "2024-02-28T23:00:00-13:00"}) {
    EXPECT_EQ(parse_timestamp(text), noon) << text;
  }
  EXPECT_EQ(parse_timestamp("2024-02-29T12:00:00.1234567899Z"), noon + 123456789ns);
}

TEST(Timestamps, RefuseWhatIsNoTimeOrOutOfRange) {
  for (const auto* text :
       {"", "2024-02-29", "2023-02-29T12:00:00Z", "2024-13-01T12:00:00Z", "2024-02-29T24:00:00Z",
        "2024-2-29T12:00:00Z", "2024-02-29T12:00:00.Z", "2024-02-29T12:00:00+5",
        "2024-02-29T12:00:00Zx", "2024-02-29T12:60:00Z", "2024-02-29T12:00:60Z",
        "2024-02-00T12:00:00Z", "2024-02-29T12:00:001Z", "2024-02-29_12:00:00Z",
        "2024-99999999999-29T12:00:00Z", "0001-01-01T00:00:00Z", "9999-01-01T00:00:00Z"}) {
    EXPECT_EQ(parse_timestamp(text), std::nullopt) << text;
  }
}

TEST(Timestamps, AnyTwoCanBeSubtractedAndPrintedAgain) {
  const auto first = parse_timestamp("1969-12-31T19:00:00-05:00");
  const auto last = parse_timestamp("2200-12-31T23:59:59Z");
  ASSERT_TRUE(first && last);
  EXPECT_EQ(*last - *first, 7'289'654'399s);
  for (const auto* text : {"1700-01-01T00:00:00Z", "1970-01-01T00:00:00+01:00",
                           "2200-12-31T23:59:60Z", "2200-12-31T23:00:00-05:00"}) {
    EXPECT_EQ(parse_timestamp(text), std::nullopt) << text;
  }
}

TEST(Timestamps, PrintRoundedDown) {
  EXPECT_EQ(format_timestamp(WallTime(1709208000s + 999ms)), "2024-02-29T12:00:00Z");
  EXPECT_EQ(format_timestamp_micros(WallTime(1709208000s + 6999ns)), "2024-02-29T12:00:00.000006Z");
  EXPECT_EQ(format_timestamp_micros(WallTime(-1ns)), "1969-12-31T23:59:59.999999Z");
}

}  // namespace
}  // namespace davit::testing
