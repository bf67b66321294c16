include(CMakePackageConfigHelpers)
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/Davit)

# Each library is exported apart, so that it loads without what only others need.
get_property(libraries GLOBAL PROPERTY DAVIT_LIBRARIES)
set(imports "")
foreach(library IN LISTS libraries)
  get_target_property(name ${library} EXPORT_NAME)
  get_target_property(directory ${library} SOURCE_DIR)
  install(TARGETS ${library} EXPORT Davit-${name})
  install(EXPORT Davit-${name} NAMESPACE Davit:: DESTINATION ${package_directory})
  install(DIRECTORY ${directory}/include/ TYPE INCLUDE)
  get_property(needs GLOBAL PROPERTY DAVIT_NEEDS_${name})
  string(APPEND imports "davit_import(${name} ${needs})\n")
endforeach()
file(CONFIGURE OUTPUT DavitLibraries.cmake CONTENT "${imports}")
install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/ TYPE INCLUDE)
if(TARGET davit)
  install(TARGETS davit)
endif()

write_basic_package_version_file(DavitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES tools/cmake/DavitConfig.cmake tools/cmake/DavitNeeds.cmake
  ${PROJECT_BINARY_DIR}/DavitConfigVersion.cmake ${PROJECT_BINARY_DIR}/DavitLibraries.cmake
  DESTINATION ${package_directory})
set(manual_directory ${CMAKE_INSTALL_DATAROOTDIR}/doc/davit)
install(FILES LICENSE README.md DESTINATION ${manual_directory})
install(DIRECTORY docs DESTINATION ${manual_directory})
# Where the manual's links and commands expect them.
foreach(controller machines pools services updates)
  install(DIRECTORY tools/manifests/${controller}/examples
    DESTINATION ${manual_directory}/tools/manifests/${controller} USE_SOURCE_PERMISSIONS)
endforeach()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME davit)
set(CPACK_PACKAGE_CONTACT "The Davit maintainers")
set(CPACK_PACKAGE_DESCRIPTION "The davit command, and the headers and static libraries of its SDK.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
# Only those who build against the SDK need these.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS
  clang-19 cmake libboost-json1.81-dev libboost-url1.81-dev libboost1.81-dev libfmt-dev libgmock-dev
  libpugixml-dev libsimdjson-dev libssl-dev libyaml-cpp-dev make prometheus-cpp-dev)
include(CPack)
