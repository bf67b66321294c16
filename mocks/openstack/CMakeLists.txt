davit_library(fake_openstack
  SOURCES src/bodies.cpp src/openstack.cpp src/resources.cpp src/routes.cpp
  PUBLIC Davit::openstack)
