# Writes `output`, a header that names this release by its version and by a digest of the
# libraries that a plugin shares with the program that loads it.
function(davit_write_release_header output)
  file(GLOB_RECURSE paths ${PROJECT_SOURCE_DIR}/sdk/core/*pp ${PROJECT_SOURCE_DIR}/sdk/cloud/*pp
    ${PROJECT_SOURCE_DIR}/sdk/http/*pp ${PROJECT_SOURCE_DIR}/sdk/kit/*pp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(digest "")
  foreach(path IN LISTS paths)
    file(SHA256 ${path} part)
    string(SHA256 digest "${digest}${part}")
  endforeach()
  string(SUBSTRING ${digest} 0 12 digest)
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#pragma once
#define DAVIT_DETAIL_RELEASE "@PROJECT_VERSION@+@digest@"
]])
endfunction()
