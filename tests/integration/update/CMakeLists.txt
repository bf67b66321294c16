if(NOT TARGET davit)
  return()
endif()

davit_test(update_bed
  SOURCES cluster.cpp restore_test.cpp rollout_test.cpp
  LIBRARIES Davit::update davit_test_beds
  BEDS kube)
target_include_directories(update_bed_test PRIVATE ${PROJECT_SOURCE_DIR}/sdk/controllers/update/src)
target_compile_definitions(update_bed_test PRIVATE DAVIT_PROGRAM="$<TARGET_FILE:davit>")
add_dependencies(update_bed_test davit)
