add_executable(davit_simulate
  api_link.cpp
  balancer_checks.cpp
  balancer_run.cpp
  balancer_users.cpp
  balancers_on_ec2.cpp
  balancers_on_fake.cpp
  balancers_on_openstack.cpp
  cloud_checks.cpp
  cloud_link.cpp
  cloud_model.cpp
  cloud_users.cpp
  cluster_run.cpp
  convergence.cpp
  ec2_model.cpp
  embedder.cpp
  embedder_run.cpp
  fake_model.cpp
  hosts.cpp
  invariants.cpp
  journal.cpp
  kube_world.cpp
  link.cpp
  main.cpp
  managers.cpp
  openstack_model.cpp
  pool_checks.cpp
  pool_run.cpp
  restore.cpp
  route_model.cpp
  routes_run.cpp
  run.cpp
  users.cpp
  weather.cpp
  witness.cpp
  world.cpp)
target_link_libraries(davit_simulate PRIVATE
  CLI11::CLI11 Davit::api_server Davit::balancer Davit::broker_mocks Davit::drain Davit::ec2_mocks
  Davit::fake Davit::fake_openstack Davit::machine Davit::node Davit::pool Davit::route
  Davit::service Davit::simulation Davit::update)
target_include_directories(davit_simulate PRIVATE ../support/include)
davit_configure(davit_simulate)

# A first seed is one from which every fault fires soon.
add_test(NAME simulation.balancer
  COMMAND davit_simulate --only balancer --seeds 6 --extra-seeds 30 --first-seed 3100)
add_test(NAME simulation.cluster
  COMMAND davit_simulate --only cluster --seeds 15 --extra-seeds 65 --first-seed 7300)
add_test(NAME simulation.embedder COMMAND davit_simulate --only embedder --seeds 150 --extra-seeds 300)
add_test(NAME simulation.pools
  COMMAND davit_simulate --only pools --seeds 4 --extra-seeds 40 --first-seed 1500)
add_test(NAME simulation.routes COMMAND davit_simulate --only routes --seeds 9 --extra-seeds 60)
add_test(NAME simulation.replay COMMAND davit_simulate --seed 100 --twice)
set_tests_properties(simulation.balancer
  simulation.cluster simulation.embedder simulation.pools simulation.routes simulation.replay
  PROPERTIES LABELS unit TIMEOUT 1800)
