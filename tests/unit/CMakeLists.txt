add_subdirectory(config)
add_subdirectory(core)
add_subdirectory(http)
add_subdirectory(kube)
