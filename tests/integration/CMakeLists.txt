add_subdirectory(openstack)
