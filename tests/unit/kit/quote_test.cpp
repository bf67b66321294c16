#include <vector>

#include <gtest/gtest.h>

#include <davit/http/url.hpp>
#include <davit/kit/quote.hpp>

namespace davit::kit {
namespace {

TEST(Quotable, HidesEachSpellingOfASecret) {
  const std::vector secrets{Secret(), Secret(R"(a"b/c)")};
  EXPECT_EQ(quotable(R"(a"b/c a\"b/c a%22b%2Fc YSJiL2M=)", secrets),
            "[redacted] [redacted] [redacted] [redacted]");
}

TEST(Quotable, HidesSecretsThatOverlapOrReachPastTheLimit) {
  const std::vector secrets{Secret("abc"), Secret("cde")};
  EXPECT_EQ(without_secrets("-abcde-", secrets), "-[redacted]-");
  EXPECT_EQ(without_secrets("-abc-", secrets, 3), "-[redacted]");
}

TEST(Quotable, IsOneShortLine) {
  EXPECT_EQ(quotable(" one\ntwo\n", {}), "one two");
  EXPECT_LT(quotable(std::string(10'000, 'x'), {}).size(), 700U);
}

TEST(Quotable, HidesAllOfOneThatContainsASecretOfAnEarlierPass) {
  const std::vector login{Secret("owl7")};
  for (const std::string word : {"owl7-too", "my owl7", "a&owl7&b", "xowl7, owl7y"}) {
    const std::vector parameters{Secret(word)};
    const auto once = without_secrets("<" + word + "> <" + http::percent_encode(word) + ">", login);
    EXPECT_EQ(without_secrets(once, parameters), "<[redacted]> <[redacted]>") << once;
  }
}

}  // namespace
}  // namespace davit::kit
