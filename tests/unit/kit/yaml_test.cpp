#include <davit/core/random.hpp>
#include <davit/kit/yaml.hpp>
#include <davit/testing/matchers.hpp>

namespace davit::testing {
namespace {

namespace yaml = kit::yaml;

Result<std::string> yaml_value(const std::string& text) {
  DAVIT_TRY(const auto root, yaml::parse(text, "f"));
  return root["k"].as_text();
}

TEST(Yaml, AScalarKeepsItsText) {
  for (const std::string text :
       {"0123", "1e3", "0x1F", "1.10", "1_000", "12:30", "yes", "NO", "True", ".inf", "2024-01-02",
        "None", "nil", "nulls", "nULL", "~x", "a#b", "a\\b"}) {
    EXPECT_THAT(yaml_value("k: " + text), IsOkAnd(text));
  }
}

TEST(Yaml, ReadsJsonsEscapesOfAnyCharacter) {
  EXPECT_THAT(yaml_value(R"({"k": "\u00e9\ud83d\udd11\uD83D\uDD12 \\ud83d\\udd11\""})"),
              IsOkAnd("\u00E9\U0001F511\U0001F512 \\ud83d\\udd11\""));
  EXPECT_THAT(yaml_value(R"(k: '\ud83d\udd11')"), IsOkAnd(R"(\ud83d\udd11)"));
  EXPECT_THAT(yaml_value(R"({"k": "\ud83d"})"), FailsWith(Code::invalid_argument, "f:1: "));
}

TEST(Yaml, NamesWhatCannotBeSeenOrBelongsToAnotherFormat) {
  EXPECT_THAT(yaml_value(R"(k: "a\0b")"),
              FailsWith(Code::invalid_argument, "f:1: a value holds a NUL"));
  EXPECT_THAT(yaml_value("// ours\n{\n  \"k\": 1\n}"),
              FailsWith(Code::invalid_argument, "not '//'"));
  const auto root = yaml::parse("k:\n  password:\u00A0x", "f").value();
  EXPECT_THAT(root["k"].expect(yaml::Kind::map), FailsWith(Code::invalid_argument, "non-breaking"));
}

TEST(Yaml, NullIsNoValueUnlessQuotedAndRemembersItsSpelling) {
  for (const std::string text : {"null", "Null", "NULL", "~", ""}) {
    const auto root = yaml::parse("\u00E9: \u20AC\nk: " + text + "\nz: 1", "f").value();
    EXPECT_TRUE(root["k"].is_null());
    EXPECT_EQ(root["k"].text, text);
    EXPECT_THAT(yaml_value("k: '" + text + "'"), IsOkAnd(text));
  }
}

TEST(Yaml, EveryStyleGivesTheSameValue) {
  for (const auto* text :
       {"k: a b # c", "K: 'a b'", R"("k": "a\x20b")", "k: >-\n  a\n  b", "k: a\n  b",
        "k: !!str a b", "{\n\t\"k\": \"a b\"\n}", "%YAML 1.2\n---\nk: a b\n...\n",
        "---\nk: a b\n---\n", "x: &v a b\nk: *v"}) {
    EXPECT_THAT(yaml_value(text), IsOkAnd("a b")) << text;
  }
}

TEST(Yaml, OwnKeysWinOverMergedOnesAndEarlierMergesOverLater) {
  const auto root =
      yaml::parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  <<: [*a, *b]\n  x: 3", "f")
          .value();
  EXPECT_EQ(root["c"]["x"].text, "3");
  EXPECT_EQ(root["c"]["y"].text, "1");
  EXPECT_EQ(root["c"]["z"].text, "2");
  EXPECT_EQ(root["c"]["z"].place.line, 2);
}

TEST(Yaml, ErrorsNameTheLineAndTheCauseButNoValue) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"k: \"hunter", "not closed"},
      {"k: 'hunter", "not closed"},
      {R"(k: "hunter\q")", "single quotes"},
      {"k: *hunter", "anchor"},
      {"k: &hunter", "starts with '&'"},
      {"k: !hunter", "starts with '!'"},
      {"k: @hunter", "quote a value"},
      {"k: hunter: 2", "quote a value"},
      {"k: {hunter}", "quote the value"},
      {"k: {{ hunter }}", "starts with '{'"},
      {"a: hunter", "duplicate of the key on line 1"},
      {"\tk: hunter", "not tabs"},
      {"k: \u201Chunter\u201D", "typographic"},
      {"k: hunter\xE9", "not UTF-8"},
      {"k:\u00A0hunter", "non-breaking"},
      {"\u00A0\u00A0k: hunter", "non-breaking"},
      {"k: hunter\u200B", "zero-width"},
      {"k: &v [hunter, *v]", "its own anchor"},
      {"<<: hunter", "takes a map"},
      {"```yaml", "Markdown fence"}};
  for (const auto& [line, cause] : cases) {
    const auto value = yaml_value("a: 1\n" + line + "\ny: 2\nz: 3\n");
    EXPECT_THAT(value, FailsWith(Code::invalid_argument, cause)) << line;
    if (value) continue;
    EXPECT_TRUE(value.error().message.starts_with("f:2: ")) << line << value.error();
    EXPECT_FALSE(value.error().message.contains("hunter")) << value.error();
  }
  EXPECT_THAT(yaml_value("k:\u00A0a\nz: 1"),
              FailsWith(Code::invalid_argument, "f:1: a non-breaking"));
  EXPECT_THAT(yaml_value("k: 1\n---\nk: 2"),
              FailsWith(Code::invalid_argument, "f:3: a second document"));
}

TEST(Yaml, NestingHasALimit) {
  const auto nested = [](std::size_t depth) {
    return yaml::parse(std::string(depth, '[') + "1" + std::string(depth, ']'), "f");
  };
  EXPECT_THAT(nested(yaml::max_depth), IsOk());
  EXPECT_THAT(nested(yaml::max_depth + 1), FailsWith(Code::invalid_argument, "deeper than 64"));
  EXPECT_THAT(nested(20'000), FailsWith(Code::invalid_argument, "deeper than 64"));
  EXPECT_THAT(nested(1'000'000), FailsWith(Code::invalid_argument, "more than 100000 values"));
}

TEST(Yaml, AliasesCannotMultiplyPastTheLimits) {
  const auto doubled = [](const std::string& seed, int times) {
    auto text = "a0: &a0 " + seed + "\n";
    for (int level = 1; level <= times; ++level)
      text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
    return yaml::parse(text, "f");
  };
  EXPECT_THAT(doubled("x", 8), IsOk());
  EXPECT_THAT(doubled("x", 60), FailsWith(Code::invalid_argument, "counting aliases"));
  EXPECT_THAT(doubled(std::string(100'000, 'x'), 8), FailsWith(Code::invalid_argument, "16 MiB"));
}

TEST(Yaml, AnyPunctuationEndsInATreeOrAnErrorWithALine) {
  constexpr std::string_view alphabet = "ab  \n\n\t:-,[]{}&*!|>'\"#%?<.\\~";
  const auto random = make_seeded_random(11);
  for (int round = 0; round < 3000; ++round) {
    std::string text(random->next() % 16, ' ');
    for (auto& character : text) character = alphabet[random->next() % alphabet.size()];
    if (const auto root = yaml::parse(text, "f"); !root) {
      EXPECT_THAT(root.error().message, ::testing::ContainsRegex("^f:[1-9]")) << text;
    }
  }
}

}  // namespace
}  // namespace davit::testing
