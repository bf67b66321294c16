add_executable(davit_simulate
  api_link.cpp
  cloud_link.cpp
  convergence.cpp
  hosts.cpp
  invariants.cpp
  journal.cpp
  main.cpp
  managers.cpp
  restore.cpp
  run.cpp
  users.cpp
  weather.cpp
  witness.cpp
  world.cpp)
target_link_libraries(davit_simulate PRIVATE
  CLI11::CLI11 Davit::api_server Davit::broker_mocks Davit::fake Davit::machine Davit::node
  Davit::service Davit::simulation Davit::update)
target_include_directories(davit_simulate PRIVATE ../support/include)
davit_configure(davit_simulate)

add_test(NAME simulation.quick COMMAND davit_simulate --seeds 20)
add_test(NAME simulation.replay COMMAND davit_simulate --seed 1 --twice)
set_tests_properties(simulation.quick simulation.replay PROPERTIES LABELS unit TIMEOUT 300)
