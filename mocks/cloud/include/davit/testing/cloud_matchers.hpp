#pragma once

#include <variant>

#include <gmock/gmock.h>

#include <davit/cloud/answers.hpp>
#include <davit/testing/matchers.hpp>

namespace davit::testing {

/// For an `InstanceIdentifier` or an `InstanceStatus`.
MATCHER_P(HasId, id, "") {
  if constexpr (requires { arg.identifier(); }) {
    return arg.identifier().id == id;
  } else {
    return arg.id == id;
  }
}

// These are for the whole `Result` of a lookup, a creation or a removal. An error matches none.

MATCHER(IsPresent, "") { return arg && std::holds_alternative<InstanceStatus>(*arg); }

MATCHER_P(IsPresentAnd, status_matcher,
          (negation ? "is not present, or the instance " : "is present, and the instance ") +
              ::testing::DescribeMatcher<const InstanceStatus&>(status_matcher, negation)) {
  return arg && std::holds_alternative<InstanceStatus>(*arg) &&
         ::testing::ExplainMatchResult(status_matcher, std::get<InstanceStatus>(*arg),
                                       result_listener);
}

MATCHER(IsAbsent, "") { return arg && std::holds_alternative<Absent>(*arg); }
MATCHER(IsNotMine, "") { return arg && std::holds_alternative<NotMine>(*arg); }
MATCHER(IsPending, "") { return arg && std::holds_alternative<Pending>(*arg); }
MATCHER(IsRemoved, "") { return arg && std::holds_alternative<Removed>(*arg); }

}  // namespace davit::testing
