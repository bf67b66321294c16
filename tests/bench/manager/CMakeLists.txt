add_executable(davit_bench_manager EXCLUDE_FROM_ALL
  cluster.cpp contender.cpp fake_cloud.cpp kubelet.cpp main.cpp real_cloud.cpp services.cpp trial.cpp)
target_link_libraries(davit_bench_manager PRIVATE
  CLI11::CLI11 Davit::node davit_openstack_bed Davit::fake_openstack davit_test_program)
davit_configure(davit_bench_manager)
