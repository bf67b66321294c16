#pragma once

#include <string>

#include <gmock/gmock.h>

#include <davit/testing/actions.hpp>
#include <davit/update/updater.hpp>

namespace davit::testing {

/// Unless told otherwise, it runs version "1" with nothing newer, and every call succeeds.
class MockUpdater : public update::Updater {
 public:
  MockUpdater() {
    ON_CALL(*this, check).WillByDefault(CoReturn(update::Versions{.current = "1"}));
    ON_CALL(*this, stage).WillByDefault(CoReturn());
    ON_CALL(*this, reboot).WillByDefault(CoReturn());
    ON_CALL(*this, health).WillByDefault(CoReturn());
  }

  MOCK_METHOD(Task<update::Versions>, check, (), (override));
  MOCK_METHOD(Task<void>, stage, (std::string version), (override));
  MOCK_METHOD(Task<void>, reboot, (std::string version), (override));
  MOCK_METHOD(Task<void>, health, (), (override));
};

}  // namespace davit::testing
