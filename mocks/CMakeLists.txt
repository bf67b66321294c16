# These need no GoogleTest: the `davit` command runs on them.
add_subdirectory(simulation)
add_subdirectory(api_server)
add_subdirectory(openstack)

if(NOT (DAVIT_BUILD_MOCKS OR DAVIT_BUILD_TESTS))
  return()
endif()

add_subdirectory(matchers)
add_subdirectory(http)
add_subdirectory(broker)
add_subdirectory(cloud)
add_subdirectory(ec2)
add_subdirectory(update)
add_subdirectory(runtime)
add_subdirectory(conformance)
