davit_test(http
  SOURCES
    certificates.cpp
    loopback.cpp
    message_test.cpp
    mocks_test.cpp
    proxy_test.cpp
    server_test.cpp
    server_tls_test.cpp
    tls_test.cpp
    transport_test.cpp
  LIBRARIES Davit::http_mocks OpenSSL::SSL)
# Misbehaving peers are built on the library's own connections.
target_include_directories(http_test PRIVATE ${PROJECT_SOURCE_DIR}/sdk/http/src)
