include(DavitEmbed)
davit_embed(embedded_manifests ${PROJECT_SOURCE_DIR}/tools/manifests "*.yaml")
davit_embed(embedded_templates ${PROJECT_SOURCE_DIR}/tools/templates "*")

davit_library(command
  SOURCES
    ${CMAKE_CURRENT_BINARY_DIR}/embedded_manifests.cpp
    ${CMAKE_CURRENT_BINARY_DIR}/embedded_templates.cpp
    src/access_check.cpp
    src/agent.cpp
    src/cluster_findings.cpp
    src/connections.cpp
    src/controller_table.cpp
    src/demo.cpp
    src/doctor.cpp
    src/endpoints.cpp
    src/fake_openstack.cpp
    src/flags.cpp
    src/instance.cpp
    src/instance_changes.cpp
    src/instance_output.cpp
    src/machine_controllers.cpp
    src/manager.cpp
    src/manager_settings.cpp
    src/manifests.cpp
    src/new_provider.cpp
    src/node_controllers.cpp
    src/orphans.cpp
    src/output.cpp
    src/permissions.cpp
    src/plugin_loader.cpp
    src/providers.cpp
    src/run.cpp
    src/scaffold.cpp
    src/service_controllers.cpp
    src/serving_tls.cpp
    src/spec_fingerprint.cpp
    src/take_over.cpp
    src/update_controller.cpp
    src/updates.cpp
    src/upstream_flags.cpp
  PUBLIC Davit::cloud
  PRIVATE
    $<BUILD_INTERFACE:CLI11::CLI11>
    Davit::api_server
    Davit::ec2
    Davit::fake
    Davit::fake_openstack
    Davit::machine
    Davit::node
    Davit::openstack
    Davit::service
    Davit::simulation
    Davit::update
    yaml-cpp)
target_include_directories(davit_command PRIVATE src)
target_link_libraries(davit_command PRIVATE ${CMAKE_DL_LIBS})
# A plugin must share the program's one copy of Asio's state.
target_link_options(davit_command INTERFACE -rdynamic)

add_executable(davit main.cpp)
target_link_libraries(davit PRIVATE Davit::command)
davit_configure(davit)
