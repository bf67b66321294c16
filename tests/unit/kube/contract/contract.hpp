#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "../common.hpp"

// What both the in-memory API server and the real one must do. Where they differ, the real one
// is right.
namespace davit::kube {

class ContractServer {
 public:
  virtual ~ContractServer() = default;

  virtual testing::EventLoop& loop() = 0;
  virtual Client client() = 0;
  /// Afterwards no list or watch can resume from an earlier version.
  virtual void forget_history() = 0;
};

/// Each program that runs the suite defines this. Its server has `Widget` installed.
std::unique_ptr<ContractServer> make_contract_server();

inline constexpr Resource nodes = Node::resource;
inline constexpr Resource widgets = Widget::resource;
inline constexpr Resource config_maps{"", "v1", "configmaps", "ConfigMap", true};
inline constexpr Resource pods{"", "v1", "pods", "Pod", true};

/// Each test has a namespace of its own, whose name also serves for a Node.
class Contract : public ::testing::Test {
 protected:
  using Reply = Result<json::Object>;

  struct Watcher {
    /// Such as "ADDED a", without bookmarks.
    Lines events;
    json::Object last;
    testing::EventLoop::Background task;
  };

  Contract();

  /// `path` is "name" or "name/subresource".
  [[nodiscard]] Target target(const Resource& resource, const std::string& path) const;
  Reply create(const Resource& resource, const std::string& name, std::string_view body = "{}");
  Reply get(const Resource& resource, const std::string& name);
  Reply patch(const Resource& resource, const std::string& path, std::string_view body);
  Result<void> remove(const Resource& resource, const std::string& name,
                      DeleteOptions options = {});
  Result<Lines> names(const Resource& resource, ListOptions options);
  std::string current_version(const Resource& resource);

  Watcher& watch(const Resource& resource, std::string version, ListOptions options = {});
  /// Its events, once there are that many or it has ended.
  Lines events(const Watcher& watcher, std::size_t count);
  Result<void> end_of(const Watcher& watcher);

  /// The value at a JSON pointer: a string as it is, anything else as JSON, and "" if missing.
  static std::string at(const Reply& reply, std::string_view pointer);
  static std::string version_of(const Reply& reply) {
    return at(reply, "/metadata/resourceVersion");
  }

  std::unique_ptr<ContractServer> server = make_contract_server();
  testing::EventLoop& loop = server->loop();
  Client client = server->client();
  std::string ns;

 private:
  Reply as_object(Task<json::Document> request);

  std::deque<Watcher> watchers_;
};

}  // namespace davit::kube
