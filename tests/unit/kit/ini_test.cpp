#include <davit/kit/ini.hpp>
#include <davit/testing/matchers.hpp>

namespace davit::testing {
namespace {

namespace ini = kit::ini;

Result<std::string> ini_value(const std::string& line) {
  DAVIT_TRY(const auto sections, ini::parse("[s]\n" + line, "f"));
  return sections.at(0).entries.at(0).value;
}

TEST(Ini, KeepsSectionsKeysAndTheirLines) {
  const auto sections =
      ini::parse("; c\n[ A \"b c\" ] # c\n\n\tk = 1\nflag\n[profile x]\n", "f").value();
  ASSERT_EQ(sections.size(), 2);
  EXPECT_EQ(sections[0].name, "A");
  EXPECT_EQ(sections[0].subsection, "b c");
  EXPECT_EQ(sections[0].entries.at(0).place.to_string(), "f:4");
  EXPECT_TRUE(sections[0].entries.at(1).bare);
  EXPECT_EQ(sections[1].subsection, "x");
}

TEST(Ini, ValuesReadAsInGcfg) {
  const std::vector<std::pair<std::string, std::string>> cases{{"k=0123", "0123"},
                                                               {"k =  a  b\t ", "a  b"},
                                                               {"k=a=b:c", "a=b:c"},
                                                               {"k=", ""},
                                                               {"k = ; c", ""},
                                                               {"k=a # c", "a"},
                                                               {R"(k=" a#;" ;c)", " a#;"},
                                                               {R"(k="a"#c)", "a"},
                                                               {R"(k="\\\"\n\t")", "\\\"\n\t"},
                                                               {"k=a\\\nb", "ab"},
                                                               {"k=it's", "it's"},
                                                               {"k=\"a\u00A0b\"", "a\u00A0b"}};
  for (const auto& [line, value] : cases) EXPECT_THAT(ini_value(line), IsOkAnd(value)) << line;
}

TEST(Ini, ErrorsNameTheLineAndTheCauseButNoValue) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"k=hunter#2", "cut this unquoted value short"},
      {"k = ;hunter", "cut this unquoted value short"},
      {"k='hunter'", "single quotes"},
      {"k=\u201Chunter\u201D", "typographic quotes"},
      {"k=hunter\u00A02", "non-breaking"},
      {"k\u00A0=hunter", "non-breaking"},
      {"k=\"hunter", "not closed"},
      {R"(k=hunter\2)", "stray backslash"},
      {R"(k="hunter\2")", "unknown escape"},
      {"k: hunter", "key = value"},
      {"k=hunter\xE9", "not UTF-8"},
      {"k=hunter\x01", "control character"},
      {"[hunter", "expected [section]"},
      {"[s] hunter", "nothing after"},
      {"```", "Markdown fence"}};
  for (const auto& [line, cause] : cases) {
    const auto value = ini_value(line);
    ASSERT_THAT(value, FailsWith(Code::invalid_argument, cause)) << line;
    EXPECT_TRUE(value.error().message.starts_with("f:2: ")) << value.error();
    EXPECT_FALSE(value.error().message.contains("hunter")) << value.error();
  }
}

TEST(Ini, HasALimitOnKeys) {
  std::string lines;
  for (std::size_t count = 1; count < ini::max_entries; ++count) lines += "k=1\n";
  EXPECT_THAT(ini_value(lines), IsOk());
  EXPECT_THAT(ini_value(lines + "k=1"), FailsWith(Code::invalid_argument, "more than 10000 keys"));
}

}  // namespace
}  // namespace davit::testing
