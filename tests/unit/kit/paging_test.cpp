#include <davit/kit/paging.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {
namespace {

class Pages : public ::testing::Test {
 protected:
  /// `page` is given each page's number, from 1.
  Result<void> list(const std::function<Result<kit::Page>(std::size_t)>& page) {
    cursors.clear();
    return sim.run(kit::for_each_page("list things", [&](std::string cursor) {
      cursors.push_back(std::move(cursor));
      return given(page(cursors.size()));
    }));
  }

  static Task<kit::Page> given(Result<kit::Page> page) { co_return page; }

  Simulation sim;
  std::vector<std::string> cursors;
};

TEST_F(Pages, EachCursorLeadsToTheNextPage) {
  EXPECT_THAT(list([](auto number) { return kit::Page{.next = std::string(3 - number, 'x')}; }),
              IsOk());
  EXPECT_THAT(cursors, ::testing::ElementsAre("", "xx", "x"));
}

TEST_F(Pages, AFailedPageFailsTheList) {
  const auto page = [](auto number) -> Result<kit::Page> {
    if (number == 2) return fail(Code::throttled, "slow down");
    return kit::Page{.next = "a"};
  };
  EXPECT_THAT(list(page), FailsWith(Code::throttled));
}

TEST_F(Pages, SmallPagesAddUp) {
  const auto page = [](auto number) {
    return kit::Page{.bytes = std::size_t{512} << 20U, .next = std::to_string(number)};
  };
  EXPECT_THAT(list(page), FailsWith(Code::bad_reply, "list things: the list is larger than 1024"));
  EXPECT_EQ(cursors.size(), 3U);
}

TEST_F(Pages, MustEnd) {
  EXPECT_THAT(list([](auto number) { return kit::Page{.next = std::to_string(number % 2)}; }),
              FailsWith(Code::bad_reply, "never end"));
  EXPECT_EQ(cursors.size(), 3U);
  EXPECT_THAT(list([](auto number) { return kit::Page{.next = std::to_string(number)}; }),
              FailsWith(Code::bad_reply, "never end"));
  EXPECT_EQ(cursors.size(), 10'000U);
}

TEST(PageLinks, GiveOnlyTheirCursor) {
  EXPECT_THAT(kit::cursor_in_link("https://b.test/x?n=1&marker=a%26b", "marker"), IsOkAnd("a&b"));
  EXPECT_THAT(kit::cursor_in_link("/v2/images?marker=7", "marker"), IsOkAnd("7"));
  EXPECT_THAT(kit::cursor_in_link("/v2/images", "marker"), FailsWith(Code::bad_reply));
}

}  // namespace
}  // namespace davit::testing
