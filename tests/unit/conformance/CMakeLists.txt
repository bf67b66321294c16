davit_test(conformance
  SOURCES broken_providers_test.cpp fake_test.cpp fake_behaviour_test.cpp
          load_balancer_rules_test.cpp
  LIBRARIES Davit::cloud_mocks Davit::conformance Davit::fake)
