add_subdirectory(nodes)
add_subdirectory(pool)
add_subdirectory(update)
