davit_library(http
  SOURCES
    src/client_certificate.cpp
    src/connection.cpp
    src/dial.cpp
    src/exchange.cpp
    src/message.cpp
    src/message_reader.cpp
    src/message_writer.cpp
    src/network_transport.cpp
    src/pem.cpp
    src/pool.cpp
    src/proxy.cpp
    src/self_signed.cpp
    src/server.cpp
    src/server_session.cpp
    src/server_tls.cpp
    src/socks.cpp
    src/tls.cpp
    src/tls_context.cpp
    src/transport.cpp
    src/url.cpp
  PUBLIC Davit::core
  PRIVATE Boost::url OpenSSL::SSL OpenSSL::Crypto)
