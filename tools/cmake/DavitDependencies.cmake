find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json OPTIONAL_COMPONENTS url)
find_package(simdjson REQUIRED)
find_package(fmt REQUIRED)
# Only headers, which no user of an installed Davit needs. Its versions name their targets apart.
find_path(UTF8CPP_INCLUDE_DIR utf8/checked.h PATH_SUFFIXES utf8cpp REQUIRED)

# Davit::cloud needs none of these. Without one, davit_library leaves out what depends on it.
set(davit_necessity QUIET)
if(DAVIT_BUILD_TESTS)
  set(davit_necessity REQUIRED)
endif()
find_package(OpenSSL 3 ${davit_necessity})
find_package(yaml-cpp ${davit_necessity})
find_package(pugixml ${davit_necessity})
find_package(prometheus-cpp ${davit_necessity} CONFIG)

if(DAVIT_BUILD_MOCKS OR DAVIT_BUILD_TESTS)
  find_package(GTest REQUIRED CONFIG)
endif()
if(DAVIT_BUILD_COMMAND OR DAVIT_BUILD_TESTS)
  find_package(CLI11 REQUIRED)
endif()
