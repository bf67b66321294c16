add_subdirectory(core)
add_subdirectory(http)
add_subdirectory(cloud)
add_subdirectory(kube)
