#pragma once

#include <cstddef>
#include <map>
#include <string>

#include <davit/http/url.hpp>
#include <davit/testing/fake_openstack.hpp>

namespace davit::testing {

struct FakeOpenStack::State {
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
  /// For what has no `Route` of its own, and for networks.
  Answer answer_for_resources(const http::Request& request, const http::Url& url,
                              const std::string& project);

  std::string keep_server(json::Object server);
  /// Gives `item` an id, a project and a creation time, unless it has them.
  json::Object stamped(json::Object item, const std::string& project);

  Context context;
  Options options;
  Override hook;
  std::map<Route, std::size_t> counts;
  std::map<std::string, Grant, std::less<>> tokens;
  std::size_t tokens_issued = 0;
  std::size_t servers_added = 0;
  std::size_t items_added = 0;

  std::map<std::string, Server> servers;
  /// By device id.
  std::multimap<std::string, json::Object> ports;
  /// Names by id.
  std::map<std::string, std::string> flavors;
  /// By collection, then by id.
  std::map<std::string, std::map<std::string, json::Object>> collections;
};

namespace standin {

FakeOpenStack::State::Answer reply_with(int status, std::string body);
FakeOpenStack::State::Answer refuse(int status, std::string_view kind, std::string_view message);

}  // namespace standin

}  // namespace davit::testing
