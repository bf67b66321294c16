#include "support/files.hpp"

#include <cstdio>
#include <memory>

#include <davit/core/file.hpp>
#include <davit/kube/config.hpp>
#include <davit/openstack/config.hpp>
#include <davit/testing/matchers.hpp>

#include "support/repeated.hpp"

namespace davit::testing {
namespace {

class FileLimits : public ::testing::Test {
 protected:
  static auto RefusedFor(std::string cause) { return FailsWith(Code::invalid_argument, cause); }

  Result<void> load_ini(std::string_view text) {
    DAVIT_CHECK(openstack::load_config(files.write("cloud.conf", text), {}));
    return ok();
  }
  Result<void> load_yaml(std::string_view text) {
    DAVIT_CHECK(kube::load_config({.kubeconfig = files.write("kubeconfig", text)}));
    return ok();
  }

  TempDir files;
};

TEST_F(FileLimits, AHugeFileIsNotRead) {
  const auto file = files.write("sparse", "");
  resize_file(file, 2048 * mebibyte);
  EXPECT_THAT(read_text_file(file), RefusedFor("sparse: larger than the limit of 4194304 bytes"));
  EXPECT_THAT(read_file(file, 1024 * mebibyte), RefusedFor("limit of 1073741824 bytes"));
}

TEST_F(FileLimits, AnEndlessPipe) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> pipe(popen("yes", "r"), &pclose);
  ASSERT_NE(pipe, nullptr);
  EXPECT_THAT(read_text_file(fmt::format("/dev/fd/{}", fileno(pipe.get()))),
              RefusedFor("limit of 4194304 bytes"));
}

TEST_F(FileLimits, IniKeys) {
  EXPECT_THAT(load_ini("[Global]\n" + repeated("k=1\n", 1'000'000)),
              RefusedFor("cloud.conf:10001: more than 10000 keys"));
}

TEST_F(FileLimits, TheLengthOfAKey) {
  const std::string longest(1024, 'k');
  EXPECT_THAT(load_ini("[Global]\n" + longest + "=1"), RefusedFor("add auth-url"));
  EXPECT_THAT(load_ini("[Global]\n" + longest + "k=1"),
              RefusedFor("cloud.conf:2: a key is longer than 1024 bytes"));
  EXPECT_THAT(load_yaml("? " + longest + "\n: 1"), RefusedFor("has no contexts"));
  // Each of the values would become a header with the key in its name.
  EXPECT_THAT(load_yaml(fmt::format(R"(
current-context: a
contexts: [{{name: a, context: {{cluster: a, user: a}}}}]
clusters: [{{name: a, cluster: {{server: a.test}}}}]
users: [{{name: a, user: {{as: a, as-user-extra: {{? {} : [{}]}}}}}}])",
                                    repeated("k", mebibyte), repeated("v,", 10'000))),
              RefusedFor("kubeconfig:5: a key is longer than 1024 bytes"));
}

TEST_F(FileLimits, YamlNesting) {
  EXPECT_THAT(load_yaml(repeated("- ", 2'000'000)), RefusedFor("nested deeper than 64"));
  EXPECT_THAT(load_yaml(repeated("[", 100'000)), RefusedFor("nested deeper than 64"));
}

TEST_F(FileLimits, YamlValues) {
  EXPECT_THAT(load_yaml(repeated("- 1\n", 1'000'000)), RefusedFor("more than 100000 values"));
  EXPECT_THAT(load_yaml("[" + repeated("1,", 2'000'000)), RefusedFor("more than 100000 values"));
}

TEST_F(FileLimits, YamlPunctuationWithinBrackets) {
  for (const std::string_view token : {": ", "? ", "''", "\"\"", "*a ", "&a ", "! ", "a #\n"}) {
    EXPECT_THAT(load_yaml("[" + repeated(token, 400'000)), RefusedFor("marks of punctuation"))
        << token;
  }
  EXPECT_THAT(load_yaml("[" + repeated("\"\":", 1'300'000)), RefusedFor("marks of punctuation"));
}

TEST_F(FileLimits, YamlAliases) {
  std::string lists = "a0: &a0 [x]\n";
  std::string merges = "a0: &a0 {k: x}\n";
  for (int level = 1; level < 20; ++level) {
    const auto aliases = repeated(fmt::format("*a{}, ", level - 1), 9);
    lists += fmt::format("a{0}: &a{0} [{1}]\n", level, aliases);
    merges += fmt::format("a{0}: &a{0} {{<<: [{1}], k{0}: [{1}]}}\n", level, aliases);
  }
  EXPECT_THAT(load_yaml(lists), RefusedFor("counting aliases"));
  EXPECT_THAT(load_yaml(merges), RefusedFor("counting aliases"));
  EXPECT_THAT(load_yaml(fmt::format("a: &a {}\nb: [{}]", repeated("x", mebibyte),
                                    repeated("*a, ", 10'000))),
              RefusedFor("16 MiB of text"));
}

}  // namespace
}  // namespace davit::testing
