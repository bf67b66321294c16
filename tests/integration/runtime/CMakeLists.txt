davit_test(runtime_bed
  SOURCES declared_crd_test.cpp owned_objects_test.cpp status_writer_test.cpp
  LIBRARIES Davit::mocks davit_test_beds
  BEDS kube)
target_include_directories(runtime_bed_test PRIVATE
  ${PROJECT_SOURCE_DIR}/docs/examples ${PROJECT_SOURCE_DIR}/tests/unit)
