davit_test(config
  SOURCES
    cloud_conf_test.cpp
    clouds_yaml_test.cpp
    connect_test.cpp
    kubeconfig_test.cpp
  LIBRARIES Davit::kube Davit::openstack Davit::http_mocks)
