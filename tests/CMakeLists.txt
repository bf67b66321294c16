find_package(rapidcheck REQUIRED)

add_subdirectory(standin)
add_subdirectory(support)
add_subdirectory(unit)
add_subdirectory(integration)
add_subdirectory(bench)
