add_subdirectory(node)
add_subdirectory(drain)
add_subdirectory(machine)
add_subdirectory(update)
