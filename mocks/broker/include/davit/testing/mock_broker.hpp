#pragma once

#include <string>

#include <gmock/gmock.h>

#include <davit/broker/broker.hpp>
#include <davit/testing/actions.hpp>

namespace davit::testing {

/// Unless told otherwise, every call fails with `Code::unsupported`.
class MockBroker : public broker::Broker {
 public:
  MockBroker() {
    const auto unexpected =
        CoFail({.code = Code::unsupported, .message = "MockBroker has no action for this call"});
    ON_CALL(*this, catalog).WillByDefault(unexpected);
    ON_CALL(*this, provision).WillByDefault(unexpected);
    ON_CALL(*this, update).WillByDefault(unexpected);
    ON_CALL(*this, deprovision).WillByDefault(unexpected);
    ON_CALL(*this, bind).WillByDefault(unexpected);
    ON_CALL(*this, unbind).WillByDefault(unexpected);
    ON_CALL(*this, fetch_binding).WillByDefault(unexpected);
    ON_CALL(*this, fetch_instance).WillByDefault(unexpected);
    ON_CALL(*this, last_operation).WillByDefault(unexpected);
  }

  MOCK_METHOD(Task<broker::Catalog>, catalog, (), (override));
  MOCK_METHOD(Task<broker::Reply>, provision, (broker::Creation creation), (override));
  MOCK_METHOD(Task<broker::Reply>, update, (broker::Change change), (override));
  MOCK_METHOD(Task<broker::Reply>, deprovision, (broker::Subject subject), (override));
  MOCK_METHOD(Task<broker::Reply>, bind, (broker::Creation creation), (override));
  MOCK_METHOD(Task<broker::Reply>, unbind, (broker::Subject subject), (override));
  MOCK_METHOD(Task<broker::Reply>, fetch_binding, (broker::Subject subject), (override));
  MOCK_METHOD(Task<broker::Reply>, fetch_instance, (broker::Subject subject), (override));
  MOCK_METHOD(Task<broker::Progress>, last_operation,
              (broker::Subject subject, std::string operation), (override));
};

}  // namespace davit::testing
