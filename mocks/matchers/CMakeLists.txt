davit_library(matchers PUBLIC Davit::core GTest::gmock)
