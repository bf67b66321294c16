#pragma once

#include <string>

#include <davit/http/url.hpp>
#include <davit/testing/scripted_transport.hpp>

#include "common.hpp"

namespace davit::kube {

inline constexpr const char* node_path = "/api/v1/nodes/*";
inline constexpr const char* list_path = "/api/v1/nodes";
inline constexpr const char* watch_path = "/api/v1/nodes?watch=true";

inline std::string node_text(const std::string& name, int version = 1) {
  return fmt::format(R"({{"metadata":{{"name":"{0}","uid":"{0}","resourceVersion":"{1}"}}}})", name,
                     version);
}

inline std::string page_text(const std::string& items, int version, const std::string& next = "") {
  return fmt::format(
      R"({{"kind":"NodeList","metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})",
      version, next, items);
}

inline std::string event_line(const std::string& type, const std::string& object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

inline std::string status_text(int code) {
  return fmt::format(R"({{"kind":"Status","code":{0},"message":"refused with {0}"}})", code);
}

/// A client whose server says just what a test makes it say.
class ScriptedClient : public ::testing::Test {
 protected:
  using End = testing::ScriptedTransport::StreamEnd;

  /// That parameter of each matching GET so far.
  [[nodiscard]] Lines parameters(const char* pattern, const char* name) const {
    Lines values;
    for (const auto& request : server->requests("GET", pattern)) {
      values.push_back(http::Url::parse(request.url).value().parameter(name));
    }
    return values;
  }

  testing::Simulation sim;
  std::shared_ptr<testing::ScriptedTransport> server =
      std::make_shared<testing::ScriptedTransport>(sim.context());
  Client client{sim.context(), server, "https://kube.test"};
};

}  // namespace davit::kube
