#pragma once

#include <algorithm>

#include <gmock/gmock.h>

#include <davit/kube/node.hpp>
#include <davit/runtime/events.hpp>
#include <davit/testing/printers.hpp>

namespace davit::testing {

MATCHER_P(HasTaint, key, "") { return arg.has_taint(key); }

// These three are for any object.

MATCHER_P2(HasLabel, key, value, "") {
  return arg.metadata.labels.contains(key) && kube::value_of(arg.metadata.labels, key) == value;
}

MATCHER_P2(HasAnnotation, key, value, "") {
  return arg.metadata.annotations.contains(key) &&
         kube::value_of(arg.metadata.annotations, key) == value;
}

MATCHER_P(HasFinalizer, name, "") { return std::ranges::count(arg.metadata.finalizers, name) > 0; }

MATCHER_P(IsNormalEvent, reason, "") {
  return arg.type == runtime::EventType::normal && arg.reason == reason;
}

MATCHER_P(IsWarningEvent, reason, "") {
  return arg.type == runtime::EventType::warning && arg.reason == reason;
}

/// Also looks for `text` in the message.
MATCHER_P2(IsWarningEvent, reason, text, "") {
  return arg.type == runtime::EventType::warning && arg.reason == reason &&
         arg.message.contains(text);
}

}  // namespace davit::testing
