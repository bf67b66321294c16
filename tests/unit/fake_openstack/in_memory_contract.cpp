#include <davit/testing/fake_openstack.hpp>
#include <davit/testing/simulation.hpp>

#include "contract/contract.hpp"

namespace davit::testing {

OpenStackUnderTest openstack_under_test() {
  using namespace std::chrono_literals;
  const auto sim = std::make_shared<Simulation>();
  FakeOpenStack fake(sim->context());
  fake.add_flavor("1", "m1.tiny");
  auto& options = fake.options();
  options.boot_time = 4s;
  options.server_delete_time = options.volume_build_time = options.volume_delete_time = 2s;
  options.balancer_build_time = options.balancer_update_time = options.balancer_delete_time = 2s;
  options.stuck_children = true;
  return {sim, fake.transport(), fake.config().auth_url, options.password};
}

}  // namespace davit::testing
