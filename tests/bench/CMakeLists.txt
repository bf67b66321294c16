add_subdirectory(manager)
add_subdirectory(pool)
add_subdirectory(update)
