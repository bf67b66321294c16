add_library(davit_openstack_standin STATIC
  src/bodies.cpp src/openstack.cpp src/resources.cpp src/routes.cpp)
target_include_directories(davit_openstack_standin PUBLIC include)
target_link_libraries(davit_openstack_standin PUBLIC Davit::openstack)
davit_configure(davit_openstack_standin)
