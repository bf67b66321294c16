add_subdirectory(nodes)
add_subdirectory(update)
