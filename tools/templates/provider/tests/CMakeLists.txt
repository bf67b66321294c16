add_executable(acme-conformance conformance_test.cpp)
target_link_libraries(acme-conformance PRIVATE acme-provider Davit::conformance GTest::gtest_main)
add_test(NAME acme-conformance COMMAND acme-conformance)
