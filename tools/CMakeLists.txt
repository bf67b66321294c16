if(DAVIT_BUILD_COMMAND OR DAVIT_BUILD_TESTS)
  add_subdirectory(davit)
endif()

# For lint.d/check_headers.py: a library's own include directory, and then all that its users get.
if(DAVIT_BUILD_TESTS)
  get_property(libraries GLOBAL PROPERTY DAVIT_LIBRARIES)
  set(lines "")
  foreach(library IN LISTS libraries)
    string(APPEND lines "$<TARGET_PROPERTY:${library},SOURCE_DIR>/include;"
      "$<TARGET_PROPERTY:${library},INTERFACE_INCLUDE_DIRECTORIES>\n")
  endforeach()
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/include-paths.txt CONTENT "${lines}")
endif()
