# For find_package(Davit). Each library is a component, and the target Davit::<component>. Those
# for tests, such as `mocks` and `conformance`, exist only where GoogleTest is installed.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Boost 1.81 CONFIG COMPONENTS json url)
find_dependency(OpenSSL 3)
find_dependency(fmt)
find_dependency(prometheus-cpp CONFIG)
find_dependency(pugixml)
find_dependency(simdjson)
find_dependency(yaml-cpp)
include(${CMAKE_CURRENT_LIST_DIR}/DavitLibraries.cmake)

find_package(GTest QUIET CONFIG)
if(GTest_FOUND)
  include(${CMAKE_CURRENT_LIST_DIR}/DavitTestLibraries.cmake OPTIONAL)
endif()

foreach(davit_component IN LISTS Davit_FIND_COMPONENTS)
  if(TARGET Davit::${davit_component})
    set(Davit_${davit_component}_FOUND TRUE)
  elseif(Davit_FIND_REQUIRED_${davit_component})
    set(Davit_FOUND FALSE)
    set(Davit_NOT_FOUND_MESSAGE
      "There is no Davit::${davit_component}. Those for tests need GoogleTest, and `command` a build with CLI11.")
  endif()
endforeach()
