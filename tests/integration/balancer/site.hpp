#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <support/davit_program.hpp>

#include <davit/kube/node.hpp>

#include "project.hpp"
#include "proxy.hpp"

namespace davit::testing {

/// One cluster in the project: a real API server, and the real `davit` under the shipped roles,
/// which reaches OpenStack through a proxy. Every call blocks, and throws if it fails.
class Site {
 public:
  Site(EventLoop& loop, Project& project);

  /// `sections` follow the credentials in cloud.conf.
  void start_manager(std::string_view sections, const std::vector<std::string>& flags);
  /// Kills it, and starts another.
  void replace_manager();
  /// Of every manager so far.
  [[nodiscard]] std::string log() const;

  // Objects as JSON. `get` gives null for one that does not exist.

  json::Value get(const kube::Resource& resource, const kube::ObjectKey& key);
  json::Value create(const kube::Resource& resource, const json::Object& object);
  void patch(const kube::Target& target, std::string_view merge_patch);
  /// It may have gone already.
  void drop_finalizers(const kube::Target& target);
  void remove(const kube::Resource& resource, const kube::ObjectKey& key);
  /// Of the events about it, each as "Type Reason: message".
  std::vector<std::string> events(const kube::ObjectKey& key);

  Proxy proxy;
  KubeBed kubernetes;

 private:
  EventLoop* loop_;
  Project* project_;
  kube::Client client_;
  TempDir files_;
  ProcessOptions command_;
  std::string earlier_log_;
  std::optional<Process> manager_;
};

/// A Node of the server that has this port, with the port's addresses.
kube::Node node_on(const json::Value& port, std::string name);

}  // namespace davit::testing
