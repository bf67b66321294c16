# These need no GoogleTest: `davit demo` runs on them.
add_subdirectory(simulation)
add_subdirectory(api_server)

if(NOT (DAVIT_BUILD_MOCKS OR DAVIT_BUILD_TESTS))
  return()
endif()

add_subdirectory(openstack)

set(davit_needs_googletest TRUE)
add_subdirectory(matchers)
add_subdirectory(http)
add_subdirectory(broker)
add_subdirectory(cloud)
add_subdirectory(ec2)
add_subdirectory(update)
add_subdirectory(runtime)
add_subdirectory(conformance)
