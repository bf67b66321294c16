#include <davit/core/write_fence.hpp>
#include <davit/testing/matchers.hpp>

namespace davit::testing {
namespace {

TEST(WriteFence, StopsWritesFromADeadlineUntilItIsMovedOrDropped) {
  const auto at = [](int second) { return TimePoint(std::chrono::seconds(second)); };
  WriteFence fence;
  EXPECT_THAT(fence.check(at(99)), IsOk());

  auto early = fence.add_deadline(at(10));
  const auto late = fence.add_deadline(at(30));
  EXPECT_THAT(fence.check(at(9)), IsOk());
  EXPECT_THAT(fence.check(at(10)), FailsWith(Code::unreachable, "no longer be the leader"));
  *early = at(20);
  EXPECT_THAT(fence.check(at(19)), IsOk());
  early.reset();
  EXPECT_THAT(fence.check(at(29)), IsOk());
  EXPECT_THAT(fence.check(at(30)), FailsWith(Code::unreachable));
}

}  // namespace
}  // namespace davit::testing
