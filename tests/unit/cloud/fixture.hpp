#pragma once

#include <memory>

#include <davit/cloud/cloud.hpp>
#include <davit/fake/provider.hpp>
#include <davit/testing/cloud_matchers.hpp>
#include <davit/testing/instance_builder.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::testing {

using namespace std::chrono_literals;
using fake::Fault;
using fake::Operation;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class OnFakeCloud : public ::testing::Test {
 protected:
  Simulation sim;
  std::shared_ptr<fake::FakeProvider> provider =
      std::make_shared<fake::FakeProvider>(sim.context());
  Cloud cloud{sim.context(), provider};
};

}  // namespace davit::testing
