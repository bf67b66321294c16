add_executable(davit_bench_manager EXCLUDE_FROM_ALL
  cluster.cpp contender.cpp fake_cloud.cpp kubelet.cpp main.cpp real_cloud.cpp services.cpp
  table.cpp trial.cpp)
target_include_directories(davit_bench_manager PRIVATE ../../unit/node)
target_link_libraries(davit_bench_manager PRIVATE
  CLI11::CLI11 Davit::machine Davit::mocks Davit::node davit_openstack_bed Davit::fake_openstack
  davit_test_program)
davit_configure(davit_bench_manager)
