add_library(acme-fake-api STATIC fake_api.cpp)
target_link_libraries(acme-fake-api PUBLIC Davit::http)

add_executable(acme-fake-server fake_server.cpp)
target_link_libraries(acme-fake-server PRIVATE acme-fake-api)

add_executable(acme-conformance conformance_test.cpp)
target_link_libraries(acme-conformance PRIVATE
  acme-provider acme-fake-api Davit::conformance GTest::gtest_main)
add_test(NAME acme-conformance COMMAND acme-conformance)
