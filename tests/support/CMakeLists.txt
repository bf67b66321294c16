add_library(davit_test_support STATIC src/files.cpp)
target_include_directories(davit_test_support PUBLIC include)
target_link_libraries(davit_test_support PUBLIC Davit::matchers Davit::simulation)
set_source_files_properties(src/files.cpp PROPERTIES
  COMPILE_DEFINITIONS DAVIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
davit_configure(davit_test_support)

# For the tests that start programs and real servers.
add_library(davit_test_beds STATIC src/kube_bed.cpp src/process.cpp)
target_link_libraries(davit_test_beds PUBLIC davit_test_support Davit::kube)
davit_configure(davit_test_beds)

# For the tests that run the davit command.
add_library(davit_test_program STATIC src/davit_program.cpp)
target_link_libraries(davit_test_program PUBLIC davit_test_beds)
add_dependencies(davit_test_program davit)
davit_configure(davit_test_program)
