# The programs whose tests have the label "unit".
add_custom_target(unit_tests)

add_subdirectory(support)
add_subdirectory(unit)
add_subdirectory(fuzz)
add_subdirectory(simulation)
add_subdirectory(integration)
add_subdirectory(compatibility)
add_subdirectory(bench)
add_dependencies(unit_tests davit_simulate)
