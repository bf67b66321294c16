#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include <davit/core/json.hpp>
#include <davit/http/transport.hpp>
#include <davit/testing/event_loop.hpp>

namespace davit::testing {

/// An OpenStack with the user and project "demo", the flavor "m1.tiny", the image "tiny", the
/// network "private" and the external network "public".
struct OpenStackUnderTest {
  std::shared_ptr<EventLoop> loop;
  std::shared_ptr<http::Transport> transport;
  std::string auth_url;
  std::string password;
};

/// Each program that runs the contract defines it.
OpenStackUnderTest openstack_under_test();

/// Raw exchanges that the fake and the real OpenStack must answer alike.
///
/// A path starts with its service's type in the catalog, as in "compute/servers". In a path or a
/// body, "$name" stands for `values["name"]`.
class OpenStackContract : public ::testing::Test {
 protected:
  struct Reply {
    int status = 0;
    http::Headers headers;
    json::Document document;

    [[nodiscard]] json::View operator[](std::string_view key) const { return document.root()[key]; }
    /// The status, and for an error its name, as in "404 itemNotFound" or "404 PortNotFound".
    [[nodiscard]] std::string outcome() const;
  };

  /// Logs in, and sets "project", "flavor", "image", "network", "pool", a "unique" word, and an id
  /// of "nothing".
  OpenStackContract();
  /// Deletes what `create` made.
  void TearDown() override;

  Reply log_in(std::string_view password);
  Reply send(std::string_view method, std::string_view path, std::string_view body = "");
  Reply get(std::string_view path) { return send("GET", path); }
  std::string outcome(std::string_view method, std::string_view path, std::string_view body = "") {
    return send(method, path, body).outcome();
  }
  /// Keeps the new resource's id in `values[name]`. Throws if it is refused.
  Reply create(const std::string& name, std::string_view path, std::string_view body);
  /// Those of `values` whose ids the list holds, by name.
  std::vector<std::string> listed(std::string_view path);
  /// The members `keys` of the resource at `path`, joined by spaces, with each id as its "$name".
  std::string shown(std::string_view path, const std::vector<std::string>& keys);
  std::string show(json::View resource, const std::vector<std::string>& keys) const;
  /// An empty `status` waits until it is gone. Throws after a minute.
  void await(std::string_view path, std::string_view status, const std::string& key = "status");

  std::map<std::string, std::string> values;
  /// Sent with each request.
  http::Headers headers;

 private:
  [[nodiscard]] std::string expand(std::string_view text) const;
  Reply exchange(std::string_view method, std::string url, std::string body);

  OpenStackUnderTest cloud_ = openstack_under_test();
  std::map<std::string, std::string, std::less<>> endpoints_;
  std::vector<std::string> made_;
};

}  // namespace davit::testing
