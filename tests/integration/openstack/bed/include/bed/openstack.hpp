#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <davit/core/json.hpp>
#include <davit/openstack/provider.hpp>
#include <davit/testing/event_loop.hpp>

namespace davit::testing {

/// The real OpenStack that `tests/beds/openstack-up.sh` started in `$DAVIT_OPENSTACK_BED`. Its
/// clouds are "demo", "demo-appcred" and "admin". Other tests may be using it too.
///
/// Its calls run `loop`, so make them from plain test code.
class OpenStackBed {
 public:
  /// Throws if the bed is missing, so that the test fails.
  explicit OpenStackBed(EventLoop& loop);
  OpenStackBed(const OpenStackBed&) = delete;
  OpenStackBed& operator=(const OpenStackBed&) = delete;
  /// Deletes what `create` and `boot` made, newest first.
  ~OpenStackBed();

  [[nodiscard]] std::filesystem::path clouds_yaml() const { return directory_ / "clouds.yaml"; }
  /// The variables that select `cloud`, and no others.
  [[nodiscard]] Environment environment(std::string_view cloud = "demo") const;
  [[nodiscard]] Result<openstack::Config> config(std::string_view cloud = "demo") const;
  [[nodiscard]] Result<std::shared_ptr<Provider>> provider(std::string_view cloud = "demo") const;

  /// The ids in seed.json: `seed()["networks"]["private"]`, `seed()["image"]`.
  [[nodiscard]] json::View seed() const { return seed_.root(); }
  /// `prefix` with a random ending.
  [[nodiscard]] std::string unique_name(std::string_view prefix) const;

  /// `service` is a catalog type, and `path` follows its endpoint: ("compute", "/servers"),
  /// ("network", "/v2.0/ports"), ("volumev3", "/volumes"). A status of 300 or more is an error.
  /// An empty reply gives a document whose root is missing.
  Result<json::Document> request(std::string_view method, std::string_view service,
                                 std::string_view path, const json::Object& body = {},
                                 std::string_view cloud = "demo");
  /// Posts `body`, which has one member, to the collection, and gives the new resource's id.
  Result<std::string> create(std::string_view service, std::string_view collection,
                             const json::Object& body, std::string_view cloud = "demo");
  /// Makes an "m1.tiny" of demo's on those seeded networks, and gives its id once it is ACTIVE.
  Result<std::string> boot(std::string_view name,
                           const std::vector<std::string>& networks = {"private"});
  /// Has Nova generate a key pair of demo's, and gives its name.
  Result<std::string> key_pair();
  /// An empty `status` waits until the server is gone.
  Result<void> await_server(const std::string& id, std::string_view status);

 private:
  struct Access {
    std::string token;
    std::map<std::string, std::string, std::less<>> endpoints;
  };

  struct Made {
    std::string service;
    std::string collection;
    std::string id;
    std::string cloud;
  };

  Result<Access> access_to(std::string_view cloud);

  EventLoop* loop_;
  std::filesystem::path directory_;
  json::Document seed_;
  std::shared_ptr<http::Transport> transport_;
  std::map<std::string, Access, std::less<>> logins_;
  std::vector<Made> made_;
};

}  // namespace davit::testing
