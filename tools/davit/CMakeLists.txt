# What an operator's program shares with the davit command. It holds none of Davit's controllers.
davit_library(operator
  SOURCES
    src/access_check.cpp
    src/connections.cpp
    src/endpoints.cpp
    src/flags.cpp
    src/manager_process.cpp
    src/operator.cpp
    src/plugin_loader.cpp
    src/program.cpp
    src/serving_tls.cpp
    src/take_over.cpp
  PUBLIC Davit::cloud Davit::runtime
  PRIVATE $<BUILD_INTERFACE:CLI11::CLI11> Davit::ec2 Davit::fake Davit::openstack)
target_link_libraries(davit_operator PRIVATE ${CMAKE_DL_LIBS})
# A plugin brings its own copy of the libraries, but must share the program's Asio state (variables,
# their guards, thread-local wrappers) and type identities. Exporting all would cost 2 MiB of memory.
foreach(prefix ZN ZZN ZZNK ZGVN ZGVZN ZGVZNK ZTHN ZTWN ZTIN ZTSN)
  target_link_options(davit_operator INTERFACE LINKER:--export-dynamic-symbol=_${prefix}5boost*)
endforeach()
target_link_options(davit_operator INTERFACE LINKER:--export-dynamic-symbol=_ZTIN5davit*
  LINKER:--export-dynamic-symbol=_ZTSN5davit*)

include(DavitEmbed)
davit_embed(embedded_manifests ${PROJECT_SOURCE_DIR}/tools/manifests "*.yaml")
davit_embed(embedded_templates ${PROJECT_SOURCE_DIR}/tools/templates "*")

davit_library(command
  SOURCES
    ${CMAKE_CURRENT_BINARY_DIR}/embedded_manifests.cpp
    ${CMAKE_CURRENT_BINARY_DIR}/embedded_templates.cpp
    src/agent.cpp
    src/balancer_controller.cpp
    src/chart.cpp
    src/cluster_findings.cpp
    src/controller_table.cpp
    src/demo.cpp
    src/demo_pool.cpp
    src/doctor.cpp
    src/fake_openstack.cpp
    src/instance.cpp
    src/instance_changes.cpp
    src/instance_output.cpp
    src/machine_controllers.cpp
    src/manager.cpp
    src/manager_settings.cpp
    src/manifests.cpp
    src/new_operator.cpp
    src/new_provider.cpp
    src/node_controllers.cpp
    src/orphans.cpp
    src/output.cpp
    src/permissions.cpp
    src/pool_controllers.cpp
    src/pools.cpp
    src/providers.cpp
    src/route_controller.cpp
    src/run.cpp
    src/scaffold.cpp
    src/service_controllers.cpp
    src/spec_fingerprint.cpp
    src/update_controller.cpp
    src/updates.cpp
    src/upstream_flags.cpp
  PUBLIC Davit::operator
  PRIVATE
    Davit::api_server
    Davit::balancer
    Davit::ec2
    Davit::fake
    Davit::fake_openstack
    Davit::machine
    Davit::node
    Davit::openstack
    Davit::pool
    Davit::route
    Davit::service
    Davit::simulation
    Davit::update
    yaml-cpp)
target_include_directories(davit_command PRIVATE src)

add_executable(davit main.cpp)
target_link_libraries(davit PRIVATE Davit::command)
# What every manager runs is linked first, so that it lies together and fewer pages are loaded.
foreach(library core http kit kube runtime node cloud)
  target_sources(davit PRIVATE $<TARGET_OBJECTS:davit_${library}>)
endforeach()
davit_configure(davit)
