# Uses Davit as on a machine that has only what Davit::cloud and its mocks need.
set(options -GNinja -DCMAKE_CXX_COMPILER=${COMPILER} -DSOURCE=${SOURCE}
  -DCMAKE_PREFIX_PATH=${SCRATCH}/prefix)
foreach(package boost_url CURL OpenSSL prometheus-cpp pugixml yaml-cpp)
  list(APPEND options -DCMAKE_DISABLE_FIND_PACKAGE_${package}=ON)
endforeach()

function(expect_configure folder expected_status expected_output)
  execute_process(
    COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${SCRATCH}/${folder} ${options}
      ${ARGN}
    RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT status EQUAL expected_status OR NOT output MATCHES "${expected_output}")
    message(FATAL_ERROR "Expected ${expected_status} and '${expected_output}':\n${output}")
  endif()
endfunction()

file(REMOVE_RECURSE ${SCRATCH})
execute_process(COMMAND ${CMAKE_COMMAND} --install ${BUILD} --prefix ${SCRATCH}/prefix
  OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)

set(reason "Davit::ec2 is left out, for lack of .*pugixml")
expect_configure(source 0 "${reason}" -DFROM_SOURCE=ON)
expect_configure(package 1 "${reason}" -DCOMPONENTS=ec2)
expect_configure(package 0 "${reason}" -DCOMPONENTS=)
expect_configure(package 0 "Generating done" -DCOMPONENTS=cloud)
execute_process(COMMAND ${CMAKE_COMMAND} --build ${SCRATCH}/package COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${SCRATCH})
