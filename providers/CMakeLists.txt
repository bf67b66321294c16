add_subdirectory(fake)
add_subdirectory(openstack)
