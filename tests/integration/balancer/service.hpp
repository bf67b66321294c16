#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <davit/kube/service.hpp>

#include "site.hpp"

namespace davit::testing {

/// The prefix of upstream's annotations.
inline const std::string octavia_key = "loadbalancer.openstack.org/";

/// A Service in a cluster named "kubernetes", and what the project holds for it.
class ServiceUnderTest {
 public:
  /// Creates it, with one TCP port and the Nodes labelled "pool=main", and then `changes` merged
  /// in.
  ServiceUnderTest(Site& site, Project& project, std::string name, int port = 80,
                   const json::Object& changes = {});

  void patch(std::string_view merge_patch, std::string subresource = "");
  void annotate(const std::string& key, std::string_view value);
  void remove() { site_->remove(kube::Service::resource, key_); }

  /// Throws if it is gone.
  [[nodiscard]] kube::Service get() const;
  [[nodiscard]] bool is_gone() const;
  /// Each is empty until it is published.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] std::string balancer() const;
  [[nodiscard]] bool has_event(std::string_view part, std::string_view other_part = "") const;

  /// Those that bear its name, whichever cluster has made them.
  [[nodiscard]] json::Array balancers() const;
  [[nodiscard]] json::Array floating_ips() const;
  [[nodiscard]] json::Array groups() const;
  [[nodiscard]] std::size_t resources() const;

  /// The name of its balancer.
  static std::string full_name(std::string_view name);

 private:
  Site* site_;
  Project* project_;
  kube::ObjectKey key_;
};

}  // namespace davit::testing
