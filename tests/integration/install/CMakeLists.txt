add_test(NAME chart COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/chart_test.sh $<TARGET_FILE:davit>)
add_test(NAME kubelet COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kubelet_test.sh $<TARGET_FILE:davit>)
set_tests_properties(chart kubelet PROPERTIES LABELS "bed;node" TIMEOUT 1200 COST 1000)
