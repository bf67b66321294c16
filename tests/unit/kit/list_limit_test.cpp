#include <davit/kit/list_limit.hpp>
#include <davit/testing/matchers.hpp>

namespace davit::testing {
namespace {

TEST(ListLimits, SmallPagesAddUp) {
  kit::ListLimit limit(100);
  EXPECT_THAT(limit.add_page(50, "a"), IsOk());
  EXPECT_THAT(limit.add_page(50, "b"), IsOk());
  EXPECT_THAT(limit.add_page(1, ""), FailsWith(Code::bad_reply));
}

TEST(ListLimits, PagesMustEnd) {
  kit::ListLimit circle;
  EXPECT_THAT(circle.add_page(1, "a"), IsOk());
  EXPECT_THAT(circle.add_page(1, "a"), FailsWith(Code::bad_reply));

  kit::ListLimit endless;
  std::size_t pages = 1;
  while (endless.add_page(1, std::to_string(pages))) ++pages;
  EXPECT_EQ(pages, kit::ListLimit::max_pages);
}

}  // namespace
}  // namespace davit::testing
