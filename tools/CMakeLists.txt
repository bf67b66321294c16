if(DAVIT_BUILD_COMMAND OR DAVIT_BUILD_TESTS)
  add_subdirectory(davit)
endif()
