add_subdirectory(config)
add_subdirectory(kube)
add_subdirectory(openstack)
add_subdirectory(manager)
