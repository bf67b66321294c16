add_executable(davit_bench_update_cleanup EXCLUDE_FROM_ALL cleanup_bench.cpp)
target_link_libraries(davit_bench_update_cleanup
  PRIVATE Davit::api_server Davit::simulation Davit::update)
davit_configure(davit_bench_update_cleanup)
