#include <davit/core/text.hpp>
#include <davit/kit/config_text.hpp>
#include <davit/testing/matchers.hpp>

namespace davit::testing {
namespace {

using ::testing::ElementsAre;

TEST(Text, SplitsJoinsAndTrims) {
  EXPECT_THAT(text::split(",a,,b", ','), ElementsAre("", "a", "", "b"));
  EXPECT_TRUE(text::split("", ',').empty());
  EXPECT_THAT(text::split_list(", a b ,,c"), ElementsAre("a b", "c"));
  EXPECT_EQ(text::join(std::vector<std::string>{"", "a", "b"}, "/"), "/a/b");
  EXPECT_EQ(text::trim("\t a b\r\n"), "a b");
  EXPECT_EQ(text::trim(" "), "");
  EXPECT_EQ(text::to_lower("A\u00C9z"), "a\u00C9z");
}

TEST(Text, FlagsTakeGosBooleansAndFilesTakeMore) {
  EXPECT_EQ(text::parse_bool("T"), true);
  EXPECT_EQ(text::parse_bool("0"), false);
  EXPECT_EQ(text::parse_bool("yes"), std::nullopt);
  EXPECT_EQ(kit::parse_switch("YES"), true);
  EXPECT_EQ(kit::parse_switch("Off"), false);
  EXPECT_EQ(kit::parse_switch("ture"), std::nullopt);
}

TEST(Text, ANumberIsAllOfItsTextAndFitsItsType) {
  EXPECT_EQ(text::parse_number<int>("-012"), -12);
  EXPECT_EQ(text::parse_number<std::uint16_t>("65535"), 65535);
  EXPECT_EQ(text::parse_number<double>("2.5"), 2.5);
  for (const auto* bad : {"", "65536", "-1", "+1", " 1", "1 ", "0x1", "1.0"}) {
    EXPECT_EQ(text::parse_number<std::uint16_t>(bad), std::nullopt) << bad;
  }
  EXPECT_EQ(text::leading_digits("15, max=9"), "15");
}

TEST(Text, TheStableHashIsFnv1a) {
  EXPECT_EQ(text::stable_hash(""), "cbf29ce484222325");
  EXPECT_EQ(text::stable_hash("foobar"), "85944171f73967e8");
}

TEST(Text, AListCountsWhatItLeavesOut) {
  const std::vector<std::string> names{"a", "b", "c"};
  EXPECT_EQ(text::list(names, text::to_upper, 3), "A, B, C");
  EXPECT_EQ(text::list(names, {}, 1, "; "), "a; and 2 more");
}

TEST(Text, KnowsWhatIsNoUtf8) {
  EXPECT_TRUE(text::is_valid_utf8("a\u00E9\u20AC\U0001F600"));
  // Cut short, overlong, a surrogate, past the last character, and a stray continuation.
  for (const auto* bytes : {"\xE2\x82", "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\x80"}) {
    EXPECT_FALSE(text::is_valid_utf8(bytes));
    EXPECT_TRUE(text::is_valid_utf8(text::to_valid_utf8(bytes)));
  }
  EXPECT_EQ(text::to_valid_utf8("\xC3(\u00E9"), "\uFFFD(\u00E9");
  // What follows a broken character may close a string of JSON.
  EXPECT_EQ(text::to_valid_utf8("\xF0\x9F\""), "\uFFFD\"");
}

TEST(Text, AbbreviatesBetweenCharacters) {
  EXPECT_EQ(text::abbreviate("abcdef", 6), "abcdef");
  EXPECT_EQ(text::abbreviate("a\u20AC\u20AC", 6), "a...");
  EXPECT_EQ(text::abbreviate("abcdef", 2), "..");
}

TEST(Text, Base64FollowsRfc4648) {
  for (const auto& [bytes, encoded] :
       {std::pair("", ""), std::pair("f", "Zg=="), std::pair("fo", "Zm8="),
        std::pair("foobar", "Zm9vYmFy"), std::pair("\xFB\xFF", "+/8=")}) {
    EXPECT_EQ(text::base64_encode(bytes), encoded);
    EXPECT_EQ(text::base64_decode(encoded), bytes);
  }
  EXPECT_EQ(text::base64_decode("Zm9v\r\n Yg"), "foob");
  for (const auto* broken : {"Z", "Zg==Zg==", "Zm9*"})
    EXPECT_EQ(text::base64_decode(broken), std::nullopt);
}

}  // namespace
}  // namespace davit::testing
