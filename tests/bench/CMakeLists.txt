add_subdirectory(nodes)
