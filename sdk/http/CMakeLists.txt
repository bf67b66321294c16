davit_library(http
  SOURCES
    src/message.cpp
    src/transport.cpp
    src/url.cpp
  PUBLIC Davit::core
  PRIVATE Boost::url OpenSSL::SSL OpenSSL::Crypto)
