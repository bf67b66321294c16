davit_library(update_mocks PUBLIC Davit::matchers Davit::update)
