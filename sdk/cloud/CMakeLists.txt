davit_library(cloud
  SOURCES
    src/address.cpp
    src/batcher.cpp
    src/blocking_cloud.cpp
    src/blocking_provider.cpp
    src/cloud.cpp
    src/direct_calls.cpp
    src/instance_actions.cpp
    src/instance_driver.cpp
    src/instance_identifier.cpp
    src/instance_network_status.cpp
    src/instance_spec.cpp
    src/instance_status.cpp
    src/load_balancer_driver.cpp
    src/load_balancer_spec.cpp
    src/orphans.cpp
    src/owned/engine.cpp
    src/owned/observation_rules.cpp
    src/owned/pass.cpp
    src/owned/record.cpp
    src/owned/step_rules.cpp
    src/owner_mark.cpp
    src/ownership_calls.cpp
    src/paged_lookup.cpp
    src/printing.cpp
    src/provider.cpp
    src/provider_caller.cpp
    src/registry.cpp
    src/routes.cpp
    src/security_group_driver.cpp
    src/security_group_rule.cpp
    src/service_pause.cpp
  PUBLIC Davit::core)

include(DavitRelease)
davit_write_release_header(${PROJECT_BINARY_DIR}/generated/davit/cloud/detail/release.hpp)
target_include_directories(davit_cloud PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/generated>)
