#include <limits>

#include <davit/core/detail/json.hpp>
#include <davit/core/json.hpp>
#include <davit/testing/matchers.hpp>

namespace davit::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

json::Value json_from(std::string_view text) {
  const auto document = json::Document::parse(text).value();
  return document.root().to_value();
}

TEST(Json, LookupsChainThroughWhatIsMissingOrOfAnotherType) {
  const auto document =
      json::Document::parse(R"({"a": {"s": "\u00e9", "i": -3, "n": null}, "l": [true, 1.5]})")
          .value();
  const auto root = document.root();
  EXPECT_EQ(root["a"]["s"].text(), "\u00e9");
  EXPECT_EQ(root["a"]["i"].as_int(), -3);
  EXPECT_EQ(root["a"]["i"].as_string(), std::nullopt);
  EXPECT_FALSE(root["a"]["n"].exists());
  EXPECT_FALSE(root["l"]["x"]["y"].exists());
  EXPECT_EQ(root["a"].members().size(), 3);
  EXPECT_TRUE(root["a"].items().empty());
  EXPECT_EQ(root["l"].items().at(0).as_bool(), true);
  EXPECT_EQ(root["l"].items().at(1).as_int(), std::nullopt);
  EXPECT_EQ(root["l"].items().at(1).as_double(), 1.5);
}

TEST(Json, ErrorsQuoteNothing) {
  for (const auto* text :
       {"", " ", "hunter2", R"({"k": "hunter2)", R"({"k": "hunter2"} x)", "\"hunter2\xFF\"",
        R"(["hunter2", 1e999,])", R"({1e999: "hunter2"})", "[0123456789012345678901234567890]",
        "[1.e999]", R"("\ud80")", R"("\)"}) {
    const auto document = json::Document::parse(text);
    ASSERT_THAT(document, FailsWith(Code::bad_reply, "not valid JSON")) << text;
    EXPECT_THAT(document.error().message, Not(HasSubstr("hunter2")));
  }
}

TEST(Json, NestsUpToItsLimit) {
  const auto nested = [](std::size_t depth, const std::string& core = R"({"a]":1e999})") {
    return std::string(depth - 1, '[') + core + std::string(depth - 1, ']');
  };
  for (const auto depth : {json::max_view_depth, json::max_view_depth + 1, json::max_depth}) {
    EXPECT_TRUE(json::write(json_from(nested(depth))) == nested(depth)) << depth;
    EXPECT_THAT(json::Document::parse(nested(depth, "{1}")), FailsWith(Code::bad_reply)) << depth;
  }
  EXPECT_THAT(json::Document::parse(nested(json::max_depth + 1)),
              FailsWith(Code::bad_reply, "limit of 10100"));

  const auto document = json::Document::parse(nested(5000)).value();
  std::size_t opened = 0;
  for (auto view = document.root(); view.is_array(); view = view.items().at(0)) ++opened;
  EXPECT_EQ(opened, json::max_view_depth);
}

TEST(Json, NumbersPassThroughUnchanged) {
  for (const std::string number :
       {"104729553016487735420", "-9223372036854775809", "1e999", "-1E-999", "0.5", "1.0", "1e+21",
        "0.30000000000000004", "3.14159265358979323846", "9007199254740993.5"}) {
    const auto text = R"({"n":)" + number + R"(,"list":[)" + number + "]}";
    EXPECT_EQ(json::write(json_from(text)), text);
    EXPECT_TRUE(json::merge_patch_between(json_from(text).as_object(), json_from(text).as_object())
                    .empty());
  }
  EXPECT_EQ(json_from("0.250"), json::Value(0.25));
}

TEST(Json, AHugeNumberIsNoTextAndNoTextIsANumber) {
  const std::string text = R"({"n":100000000000000000000,"s":"\u00001","\u0000":"\u0000"})";
  const auto document = json::Document::parse(text).value();
  const auto root = document.root();
  EXPECT_EQ(root["n"].as_double(), 1e20);
  EXPECT_EQ(root["n"].as_int(), std::nullopt);
  EXPECT_EQ(root["n"].as_string(), std::nullopt);
  EXPECT_EQ(root["s"].text(), std::string(1, '\0') + "1");
  EXPECT_EQ(root["s"].as_double(), std::nullopt);
  EXPECT_EQ(json::write(root.to_value()), text);
}

TEST(Json, HalfASurrogatePairIsAReplacementCharacter) {
  EXPECT_EQ(json_from(R"("\ud800 \udc00 \uD83D\uD83D\uDE00 \\ud800")"),
            json::Value("\uFFFD \uFFFD \uFFFD\U0001F600 \\ud800"));
}

TEST(Json, WritesBackWhatItRead) {
  const std::string text =
      R"({"z":[18446744073709551615,-9223372036854775808,null],"a":"\"\n\u0000"})";
  EXPECT_EQ(json::write(json_from(text)), text);
  EXPECT_EQ(davit::detail::write_indented(json_from(R"({"a":[1,{}],"b":[]})")),
            "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": []\n}");
}

TEST(Json, WritesOnlyValidText) {
  using Limits = std::numeric_limits<double>;
  json::Object object;
  object["k\xC3"] = "a\xFF";
  object["NaN"] = json::Array{Limits::quiet_NaN(), -Limits::infinity()};
  EXPECT_EQ(json::write(object), "{\"k\uFFFD\":\"a\uFFFD\",\"NaN\":[null,null]}");
}

TEST(Json, AMergePatchHoldsTheDifferenceAndAppliesBack) {
  auto before = json_from(R"({"same":1,"gone":2,"map":{"a":1,"b":2},"list":[1,2],"kind":3})");
  const auto after = json_from(R"({"same":1,"map":{"a":1,"c":3},"list":[1],"kind":{"x":1}})");
  const auto patch = json::merge_patch_between(before.as_object(), after.as_object());
  EXPECT_EQ(json::write(patch),
            R"({"gone":null,"map":{"b":null,"c":3},"list":[1],"kind":{"x":1}})");
  davit::detail::apply_merge_patch(before, patch);
  EXPECT_EQ(before, after);
  EXPECT_TRUE(json::merge_patch_between(before.as_object(), after.as_object()).empty());
}

TEST(Json, AMergePatchReplacesWhatIsNoObjectAndStoresNoNull) {
  auto target = json_from("[1]");
  davit::detail::apply_merge_patch(target, json_from(R"({"a":{"b":{"c":null}}})"));
  EXPECT_EQ(json::write(target), R"({"a":{"b":{}}})");
  davit::detail::apply_merge_patch(target, json_from("[null]"));
  EXPECT_EQ(json::write(target), "[null]");
}

}  // namespace
}  // namespace davit::testing
