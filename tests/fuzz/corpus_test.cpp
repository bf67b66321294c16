#include <filesystem>
#include <ostream>

#include <gtest/gtest.h>

#include <davit/core/file.hpp>

#include "sandbox.hpp"
#include "support/files.hpp"
#include "targets.hpp"

namespace davit::fuzz {

void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

namespace {

using Corpus = ::testing::TestWithParam<Target>;

// A seed that is refused unnoticed would keep the fuzzer from all that lies behind it.
TEST_P(Corpus, SeedsBreakNoRuleAndOnlyTheBadOnesAreRefused) {
  const auto directory = testing::source_path("tests/fuzz/corpus") / GetParam().name;
  int accepted = 0;
  for (const auto& seed : std::filesystem::directory_iterator(directory)) {
    const auto name = seed.path().filename().string();
    SCOPED_TRACE(name);
    bool is_accepted = false;
    EXPECT_NO_THROW(is_accepted = GetParam().run(read_file(seed.path()).value()));
    EXPECT_EQ(is_accepted, !name.starts_with("bad-"));
    accepted += is_accepted ? 1 : 0;
  }
  EXPECT_GT(accepted, 0);
}

INSTANTIATE_TEST_SUITE_P(Each, Corpus,
                         ::testing::ValuesIn(all_targets().begin(), all_targets().end()),
                         ::testing::PrintToStringParamName());

TEST(Sandbox, HidesEveryOtherFile) {
  testing::TempDir outside;
  const auto other = outside.write("other", "1");
  {
    const Sandbox sandbox("one\n@\ntwo", {"first", "second", "third"});
    ASSERT_EQ(sandbox.files().size(), 2U);
    EXPECT_EQ(read_file(sandbox.files()[1]).value_or(""), "two");
    EXPECT_FALSE(read_file(other).has_value());
    EXPECT_FALSE(
        read_file(sandbox.directory() / ".." / outside.path().filename() / "other").has_value());
  }
  EXPECT_TRUE(read_file(other).has_value());
}

TEST(Sandbox, NoticesASecretOnlyWhereItIsOne) {
  EXPECT_ANY_THROW(Sandbox("[a]\npassword=Hunter2", {"f"}).require_no_secret("is Hunter2"));
  EXPECT_ANY_THROW(Sandbox("a: {token: Hunter2}", {"f"}).require_no_secret("is Hunter2"));
  EXPECT_NO_THROW(Sandbox("a: {region: Hunter2}", {"f"}).require_no_secret("is Hunter2"));
}

}  // namespace
}  // namespace davit::fuzz
