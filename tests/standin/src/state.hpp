#pragma once

#include <cstddef>
#include <map>
#include <string>

#include <standin/openstack.hpp>

#include <davit/http/url.hpp>

namespace davit::testing {

struct OpenStackStandIn::State {
  struct Server {
    json::Object body;
    std::string name;
    std::string project;
    std::string flavor_id;
    /// `body` without its flavor and closing brace, so that a list costs a benchmark little.
    std::string opening;
  };

  struct Grant {
    std::string project;
    TimePoint expires;
  };

  struct Answer {
    http::Response response;
    std::size_t listed_servers = 0;
  };

  static Route route_of(const http::Request& request);
  Answer answer(const http::Request& request);

  Context context;
  Options options;
  Override hook;
  std::map<Route, std::size_t> counts;
  std::map<std::string, Grant, std::less<>> tokens;
  std::size_t tokens_issued = 0;
  std::size_t servers_added = 0;

  std::map<std::string, Server> servers;
  /// By device id.
  std::multimap<std::string, json::Object> ports;
  /// Names by id.
  std::map<std::string, std::string> flavors;
  std::map<std::string, std::string> networks;
};

}  // namespace davit::testing
