add_executable(davit_bench_nodes EXCLUDE_FROM_ALL cluster.cpp main.cpp trial.cpp)
target_link_libraries(davit_bench_nodes PRIVATE
  CLI11::CLI11 Davit::node davit_openstack_standin davit_test_program)
davit_configure(davit_bench_nodes)
