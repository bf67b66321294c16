davit_test(conformance
  SOURCES broken_providers_test.cpp fake_test.cpp
  LIBRARIES Davit::conformance Davit::fake)
