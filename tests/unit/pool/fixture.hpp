#pragma once

#include <gmock/gmock.h>

#include "pool_site.hpp"

namespace davit::testing {

using kube::Readiness;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::Pair;
using ::testing::SizeIs;

class PoolTest : public ::testing::Test, public PoolSite {
 protected:
  [[nodiscard]] auto flavors() const { return count_by(&SeenMachine::flavor); }
  [[nodiscard]] auto zones() const { return count_by(&SeenMachine::zone); }
  [[nodiscard]] auto sets() const { return server.list_json(set_resource); }
};

}  // namespace davit::testing
