#pragma once

#include <gmock/gmock.h>

#include <davit/runtime/controller.hpp>
#include <davit/runtime/events.hpp>
#include <davit/testing/actions.hpp>

namespace davit::testing {

/// Unless told otherwise, a reconcile succeeds and asks for no other.
class MockReconciler : public runtime::Reconciler {
 public:
  MockReconciler() {
    ON_CALL(*this, reconcile).WillByDefault(CoReturn(runtime::Requeue::never()));
    EXPECT_CALL(*this, reset).Times(::testing::AnyNumber());
  }

  MOCK_METHOD(Task<runtime::Requeue>, reconcile, (kube::ObjectKey key), (override));
  MOCK_METHOD(void, reset, (), (override));
};

/// `normal` and `warning` both end in `record`.
class MockEventRecorder : public runtime::EventRecorder {
 public:
  MOCK_METHOD(void, record, (runtime::Event event), (override));
};

}  // namespace davit::testing
