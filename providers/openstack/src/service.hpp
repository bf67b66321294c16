#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

namespace davit::openstack {

enum class Service { identity, compute, network, image, volume };

inline constexpr std::size_t service_count = 5;

constexpr std::string_view service_name(Service service) {
  switch (service) {
    case Service::identity:
      return "identity";
    case Service::compute:
      return "compute";
    case Service::network:
      return "network";
    case Service::image:
      return "image";
    case Service::volume:
      return "volume";
  }
  std::unreachable();
}

}  // namespace davit::openstack
