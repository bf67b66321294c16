add_library(davit_fuzz_targets STATIC
  provider_calls.cpp
  reply_script.cpp
  sandbox.cpp
  targets.cpp
  targets/broker.cpp
  targets/ec2.cpp
  targets/ini.cpp
  targets/kubeconfig.cpp
  targets/kubernetes.cpp
  targets/openstack.cpp
  targets/openstack_config.cpp
  targets/texts.cpp
  targets/watch.cpp
  # By itself, since its library would bring the controllers along.
  ${PROJECT_SOURCE_DIR}/sdk/controllers/update/src/window.cpp)
# A few parsers have no public entry point that opens no socket and runs no program.
target_include_directories(davit_fuzz_targets PRIVATE . ${PROJECT_SOURCE_DIR})
target_link_libraries(davit_fuzz_targets PUBLIC
  davit_test_support Davit::broker Davit::ec2 Davit::kube Davit::openstack)
target_link_options(davit_fuzz_targets INTERFACE LINKER:--wrap=fopen)
davit_configure(davit_fuzz_targets)

davit_test(corpus SOURCES corpus_test.cpp LIBRARIES davit_fuzz_targets)

if(DAVIT_SANITIZERS MATCHES fuzzer)
  add_executable(davit_fuzz libfuzzer_entry.cpp)
  target_link_libraries(davit_fuzz PRIVATE davit_fuzz_targets -fsanitize=fuzzer)
  davit_configure(davit_fuzz)
endif()
