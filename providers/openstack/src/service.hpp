#pragma once

#include <array>
#include <string_view>
#include <utility>

namespace davit::openstack {

enum class Service { identity, compute, network, image, volume };

inline constexpr std::array all_services{Service::identity, Service::compute, Service::network,
                                         Service::image, Service::volume};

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

struct ServiceType {
  Service service;
  std::string_view name;
};

/// What catalogs and the keys of a clouds.yaml call the services, the preferred name first.
inline constexpr auto service_types = std::to_array<ServiceType>({
    {Service::compute, "compute"},
    {Service::network, "network"},
    {Service::image, "image"},
    {Service::volume, "volumev3"},
    {Service::volume, "block-storage"},
    {Service::volume, "block-store"},
    {Service::volume, "volume"},
    {Service::volume, "volumev2"},
});

}  // namespace davit::openstack
