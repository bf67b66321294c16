davit_test(machine
  SOURCES
    absence_test.cpp
    bastion_test.cpp
    copies_test.cpp
    creation_test.cpp
    deletion_test.cpp
    drain_test.cpp
    guard_test.cpp
    identity_test.cpp
    interruption_test.cpp
    late_arrival_test.cpp
    orphans_test.cpp
    restore_test.cpp
    site.cpp
    upgrade_test.cpp
    waiting_test.cpp
  LIBRARIES Davit::api_server Davit::drain Davit::fake Davit::machine Davit::node)
