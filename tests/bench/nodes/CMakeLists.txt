add_executable(davit_bench_nodes EXCLUDE_FROM_ALL
  cluster.cpp kubelet.cpp main.cpp real_cloud.cpp fake_cloud.cpp trial.cpp)
target_link_libraries(davit_bench_nodes PRIVATE
  CLI11::CLI11 Davit::node davit_openstack_bed Davit::fake_openstack davit_test_program)
davit_configure(davit_bench_nodes)
