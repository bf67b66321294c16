#include "targets.hpp"

#include <array>
#include <stdexcept>
#include <string>

namespace davit::fuzz {

std::span<const Target> all_targets() {
  static constexpr auto targets =
      std::to_array<Target>({{"broker", fuzz_broker},
                             {"ec2", fuzz_ec2},
                             {"ini", fuzz_ini},
                             {"kubeconfig", fuzz_kubeconfig},
                             {"kubernetes", fuzz_kubernetes},
                             {"openstack", fuzz_openstack},
                             {"openstack_config", fuzz_openstack_config},
                             {"texts", fuzz_texts},
                             {"watch", fuzz_watch}});
  return targets;
}

void require(bool holds, std::string_view rule) {
  if (!holds) throw std::logic_error(std::string("a rule is broken: ").append(rule));
}

}  // namespace davit::fuzz
