davit_test(lifecycle
  SOURCES backup_test.cpp edits_test.cpp lifecycle.cpp restore_test.cpp uninstall_test.cpp
  LIBRARIES Davit::broker_mocks davit_real_site
  BEDS kube openstack)
