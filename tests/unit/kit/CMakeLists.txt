davit_test(kit
  SOURCES effect_tracker_test.cpp list_limit_test.cpp login_test.cpp quote_test.cpp
  LIBRARIES Davit::kit)
