#pragma once

#include <davit/testing/harness.hpp>
#include <davit/testing/kube_matchers.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/mock_runtime.hpp>
#include <davit/testing/node_builder.hpp>

namespace davit::testing {

using namespace std::chrono_literals;
using kube::Node;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::SizeIs;

}  // namespace davit::testing
