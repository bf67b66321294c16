davit_library(http
  SOURCES
    src/certificates.cpp
    src/connection.cpp
    src/message.cpp
    src/message_reader.cpp
    src/proxy.cpp
    src/server.cpp
    src/tls_context.cpp
    src/transport.cpp
    src/url.cpp
  PUBLIC Davit::core
  PRIVATE Boost::url OpenSSL::SSL OpenSSL::Crypto)
