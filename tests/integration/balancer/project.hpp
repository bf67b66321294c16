#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <bed/openstack.hpp>

namespace davit::testing {

/// The member `key`, or nothing if that is null.
std::string text_at(const json::Value& object, std::string_view key);

/// Whether it comes to hold. It is asked twice a second, since the servers need the processors.
bool eventually(EventLoop& loop, const std::function<bool()>& condition);

/// The bed's project "demo", as its user sees Neutron and Octavia. A path starts with a collection
/// of either, as in "ports?name=a" or "pools/ID/members". Every call blocks, and throws if it
/// fails.
class Project {
 public:
  explicit Project(EventLoop& loop);
  Project(const Project&) = delete;
  Project& operator=(const Project&) = delete;
  /// Deletes all that has been made since its construction.
  ~Project();

  [[nodiscard]] OpenStackBed& bed() { return bed_; }
  /// An id from the bed's seed, such as that of ("networks", "public").
  [[nodiscard]] std::string seeded(std::string_view collection, std::string_view name) const;

  /// What the reply wraps: a resource, or a list. Null for 404.
  json::Value get(std::string_view path) { return send("GET", path); }
  json::Array list(std::string_view path) { return get(path).as_array(); }
  json::Value send(std::string_view method, std::string_view path, std::string_view body = "{}");
  /// The user's own resource, with these members. It counts as having been there before.
  json::Value create(std::string_view collection, const json::Object& members);
  /// A port that claims to be a server's, which saves booting one.
  json::Value create_server_port(std::string_view subnet, std::string_view address = {});
  /// Gives the id of a subnet on a network of its own. Its last 55 and first 99 addresses are given
  /// only to those who ask for them. `routed` joins it to the bed's router.
  std::string create_subnet(std::string_view first_three_bytes, bool routed);
  /// What the user made is the manager's from now on, and so should go.
  void hand_over(std::string_view collection, std::string_view id);

  /// Each load balancer, floating IP, port and security group that is new or gone, as in
  /// "new ports/ID". Empty if the project is as before.
  std::vector<std::string> changes();

 private:
  std::set<std::string> inventory();
  void restore();

  EventLoop* loop_;
  OpenStackBed bed_;
  std::set<std::string> original_;
  std::set<std::string> expected_;
  std::vector<std::string> routed_subnets_;
};

}  // namespace davit::testing
