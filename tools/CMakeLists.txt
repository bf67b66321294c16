if(DAVIT_BUILD_COMMAND)
  add_subdirectory(davit)
endif()
