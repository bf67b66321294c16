davit_library(ec2
  SOURCES
    src/client.cpp
    src/config/cloud_config.cpp
    src/config/imds.cpp
    src/config/profile.cpp
    src/config/settings.cpp
    src/create.cpp
    src/elastic_ips.cpp
    src/endpoints.cpp
    src/instance_record.cpp
    src/instances.cpp
    src/launch_request.cpp
    src/marks.cpp
    src/owned.cpp
    src/provider.cpp
    src/query.cpp
    src/references.cpp
    src/refusal.cpp
    src/session.cpp
    src/sigv4.cpp
    src/xml.cpp
  PUBLIC Davit::cloud Davit::kit
  PRIVATE OpenSSL::Crypto pugixml::pugixml)
