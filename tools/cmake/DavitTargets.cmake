include(GNUInstallDirs)
include(DavitNeeds)
include(DavitPrecompile)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

# Warnings and sanitizers for one of our own targets. Nothing here reaches a consumer.
function(davit_configure target)
  target_compile_features(${target} PUBLIC cxx_std_23)
  # Designated initializers leave defaults out on purpose.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wconversion -Wnon-virtual-dtor -Wno-missing-field-initializers
    -Wno-sign-conversion $<$<BOOL:${DAVIT_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_UNITY_BUILD)
    # GCC takes each source of a unity build for a header.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
  endif()
  if(DAVIT_SANITIZERS)
    target_compile_options(${target} PRIVATE
      -fsanitize=${DAVIT_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PUBLIC -fsanitize=${DAVIT_SANITIZERS})
  endif()
endfunction()

# Gives the other projects' targets that a library depends on, also by way of our own libraries.
function(davit_external_needs result)
  set(needs "")
  list(FILTER ARGN EXCLUDE REGEX "BUILD_INTERFACE")
  foreach(dependency IN LISTS ARGN)
    if(dependency MATCHES "^Davit::(.*)")
      get_property(dependency GLOBAL PROPERTY DAVIT_NEEDS_${CMAKE_MATCH_1})
      if(NOT dependency)
        message(FATAL_ERROR "Add Davit::${CMAKE_MATCH_1} before the libraries that link it.")
      endif()
    endif()
    list(APPEND needs ${dependency})
  endforeach()
  list(REMOVE_DUPLICATES needs)
  set(${result} ${needs} PARENT_SCOPE)
endfunction()

# Defines Davit::<name>, whose public headers are in include/ and private ones in src/. Without
# SOURCES it is only headers. If it needs what is not installed, the calling file ends here.
macro(davit_library name)
  davit_define_library(${name} ${ARGN})
  if(NOT TARGET davit_${name})
    return()
  endif()
endmacro()

function(davit_define_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  davit_external_needs(needs ${arg_PUBLIC} ${arg_PRIVATE})
  set_property(GLOBAL PROPERTY DAVIT_NEEDS_${name} ${needs})
  davit_why_left_out(reason ${name} ${needs})
  if(reason)
    message(STATUS "${reason}")
    return()
  endif()

  set(target davit_${name})
  if(arg_SOURCES)
    set(reach PUBLIC)
    add_library(${target} STATIC ${arg_SOURCES})
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
    davit_configure(${target})
    davit_precompile(${target} library)
  else()
    set(reach INTERFACE)
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${arg_PUBLIC})
  endif()
  add_library(Davit::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(${target} ${reach}
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  set_property(GLOBAL APPEND PROPERTY DAVIT_LIBRARIES ${target})
endfunction()

# Defines the GoogleTest program <name>_test. BEDS names the real servers that it needs (kube,
# openstack), which become its labels; a program without any has the label "unit".
function(davit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;BEDS")
  set(target ${name}_test)
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LIBRARIES} davit_test_support GTest::gmock_main)
  davit_configure(${target})
  davit_precompile(${target} test)
  if(arg_BEDS)
    # One process, so that its tests share the servers that it starts.
    add_test(NAME ${name} COMMAND ${target})
    # These take turns and mostly wait, so they start first and the unit tests run beside them.
    set_tests_properties(${name} PROPERTIES LABELS "bed;${arg_BEDS}" TIMEOUT 1800 COST 1000
      RESOURCE_LOCK "${arg_BEDS}")
  else()
    add_dependencies(unit_tests ${target})
    include(GoogleTest)
    gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
      TEST_PREFIX ${name}. PROPERTIES LABELS unit TIMEOUT 900)
  endif()
endfunction()
