davit_test(kit
  SOURCES
    effect_tracker_test.cpp
    example_test.cpp
    ini_test.cpp
    login_test.cpp
    paging_test.cpp
    process_test.cpp
    quote_test.cpp
    rest_test.cpp
    yaml_test.cpp
  LIBRARIES Davit::http_mocks Davit::kit)
