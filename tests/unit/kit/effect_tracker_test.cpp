#include <gtest/gtest.h>

#include <davit/kit/effect_tracker.hpp>

namespace davit::testing {
namespace {

Code code_after(std::initializer_list<Result<http::Response>> changes, Code last) {
  kit::EffectTracker tracker;
  for (const auto& outcome : changes) tracker.note(outcome);
  return tracker.with_true_outcome({.code = last}).code;
}

TEST(EffectTracking, ARefusedResendDoesNotHideALostReply) {
  const http::Response refusal{.status = 429};
  EXPECT_EQ(code_after({fail(Code::unavailable, "lost"), refusal}, Code::throttled),
            Code::unavailable);
  EXPECT_EQ(code_after({http::Response{.status = 504}, refusal}, Code::throttled),
            Code::unavailable);
  EXPECT_EQ(code_after({fail(Code::unreachable, "not sent"), refusal}, Code::throttled),
            Code::throttled);
}

TEST(EffectTracking, AFailedReadChangesNothing) {
  EXPECT_EQ(code_after({}, Code::deadline_exceeded), Code::unreachable);
  EXPECT_EQ(code_after({}, Code::bad_reply), Code::unreachable);
  EXPECT_EQ(code_after({}, Code::internal), Code::failed_precondition);
  EXPECT_EQ(code_after({}, Code::cancelled), Code::cancelled);
}

}  // namespace
}  // namespace davit::testing
