#pragma once

#include <string>
#include <type_traits>

#include <gmock/gmock.h>

#include <davit/core/result.hpp>
#include <davit/testing/printers.hpp>

/// Matchers for a `Result`.
namespace davit::testing {

MATCHER(IsOk, negation ? "is an error" : "is ok") { return arg.has_value(); }

MATCHER_P(IsOkAnd, value_matcher,
          (negation ? "is an error, or its value " : "is ok, and its value ") +
              ::testing::DescribeMatcher<const typename std::remove_cvref_t<arg_type>::value_type&>(
                  value_matcher, negation)) {
  return arg.has_value() && ::testing::ExplainMatchResult(value_matcher, *arg, result_listener);
}

MATCHER_P(FailsWith, code, "") { return !arg.has_value() && arg.error().code == code; }

/// `FailsWith(Code::not_found, "flavor 'huge'")` also looks for that text in the message.
MATCHER_P2(FailsWith, code, text, "") {
  return !arg.has_value() && arg.error().code == code && arg.error().message.contains(text);
}

}  // namespace davit::testing
