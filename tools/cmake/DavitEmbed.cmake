# Writes `output`, a C++ file that holds the manifests under `directory`, examples aside.
function(davit_embed_manifests directory output)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${directory} ${directory}/*.yaml)
  list(FILTER paths EXCLUDE REGEX "example")
  set(entries "")
  foreach(path IN LISTS paths)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${directory}/${path})
    file(READ ${directory}/${path} text)
    string(APPEND entries "{\"${path}\", R\"yaml(${text})yaml\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include "manifests.hpp"
std::vector<davit::command::Manifest> davit::command::embedded_manifests() {
  return {@entries@};
}
]])
endfunction()
