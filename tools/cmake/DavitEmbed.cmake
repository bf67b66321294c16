# Writes <name>.cpp in the build directory. It defines the function `name` of embedded.hpp, which
# gives the files under `directory` that match `pattern`, but for folders named examples.
function(davit_embed name directory pattern)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${directory} ${directory}/${pattern})
  list(FILTER paths EXCLUDE REGEX "/examples/")
  set(entries "")
  foreach(path IN LISTS paths)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${directory}/${path})
    file(READ ${directory}/${path} text)
    string(APPEND entries "{\"${path}\", R\"file(${text})file\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp @ONLY CONTENT [[
#include "embedded.hpp"
// NOLINTNEXTLINE(readability-function-size)
std::vector<davit::command::EmbeddedFile> davit::command::@name@() { return {@entries@}; }
]])
endfunction()
