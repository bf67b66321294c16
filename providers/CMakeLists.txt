add_subdirectory(ec2)
add_subdirectory(fake)
add_subdirectory(openstack)
