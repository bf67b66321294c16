#pragma once

#include <optional>

#include <davit/testing/fake_openstack.hpp>

namespace davit::testing::fake_openstack {

/// Answers a request under "/fake", with which a test in any language steers the fake. Empty for
/// any other request.
std::optional<http::Response> serve_control(FakeOpenStack fake, const http::Request& request);

}  // namespace davit::testing::fake_openstack
