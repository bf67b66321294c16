#pragma once

#include <array>
#include <string_view>

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>

namespace davit::openstack {

BOOST_DEFINE_ENUM_CLASS(Service, identity, compute, network, image, volume, load_balancer,
                        key_manager)

inline constexpr std::array catalog_services{Service::compute,       Service::network,
                                             Service::image,         Service::volume,
                                             Service::load_balancer, Service::key_manager};

inline bool is_only_for_load_balancers(Service service) {
  return service == Service::load_balancer || service == Service::key_manager;
}

inline std::string_view service_name(Service service) {
  return boost::describe::enum_to_string(service, "");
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
    {Service::load_balancer, "load-balancer"},
    {Service::key_manager, "key-manager"},
});

}  // namespace davit::openstack
