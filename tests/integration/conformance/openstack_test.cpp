#include <bed/openstack.hpp>
#include <gmock/gmock.h>

#include <davit/testing/conformance.hpp>

#include "support/function_transport.hpp"

namespace davit::testing {
namespace {

/// Lets the login through, and answers all else as a proxy that has lost its routes does.
class LostProxy final : public http::Transport {
 public:
  explicit LostProxy(std::shared_ptr<http::Transport> network) : network_(std::move(network)) {}

  Task<http::Response> send(http::Request request) override {
    if (request.url.contains("/auth/tokens")) co_return co_await network_->send(std::move(request));
    co_return http::Response{.status = 404, .body = "<html><h1>Not Found</h1></html>"};
  }

  static Result<std::shared_ptr<http::Transport>> make(Context context,
                                                       http::TransportOptions options) {
    DAVIT_TRY(auto network, http::make_transport(std::move(context), std::move(options)));
    return std::make_shared<LostProxy>(std::move(network));
  }

 private:
  std::shared_ptr<http::Transport> network_;
};

std::vector<std::string> mentions_of(OpenStackBed& bed, const std::string& prefix) {
  std::vector<std::string> found;
  const auto search = [&](const char* service, const char* path, const char* collection) {
    const auto reply = bed.request("GET", service, path);
    if (!reply) return found.push_back(reply.error().message);
    for (const auto item : reply->root()[collection].items()) {
      if (!json::write(item.to_value()).contains(prefix)) continue;
      found.push_back(fmt::format("{}/{}", collection, item["id"].text()));
    }
  };
  search("compute", "/servers", "servers");
  search("network", "/v2.0/ports", "ports");
  search("network", "/v2.0/floatingips", "floatingips");
  search("network", "/v2.0/security-groups", "security_groups");
  search("load-balancer", "/v2/lbaas/loadbalancers", "loadbalancers");
  search("volumev3", "/volumes", "volumes");
  return found;
}

TEST(OpenStackProvider, Conforms) {
  RealTimeLoop loop;
  OpenStackBed bed(loop);
  const auto config = [&bed] { return bed.config("demo"); };
  const InstanceSpec spec{.image = bed.seed()["image"].text(),
                          .machine_type = "m1.tiny",
                          .interfaces = {{.network = "private"}, {.network = "dual"}}};
  ConformanceSubject subject{
      .make = [&](const Context& context) { return openstack::make_provider(context, config); },
      .spec = spec,
      .real_time = true,
      .capabilities = openstack::provider_entry().capabilities,
      .outages = {[&](const Context& context) {
        return openstack::make_provider(context, config, LostProxy::make);
      }},
      .floating_ip = {.pool = "public"},
      .name_ending = "2.+[x",
      .leftovers = [&bed](const std::string& prefix) { return mentions_of(bed, prefix); }};
  (subject.rejected_specs["no-such-image"] = spec).image = "no-such-image";
  (subject.rejected_specs["no-such-flavor"] = spec).machine_type = "no-such-flavor";
  subject.lost_reply = [&](const Context& context) {
    const auto lossy = [](Context own, http::TransportOptions options) {
      return losing_replies(http::make_transport(std::move(own), std::move(options)).value(),
                            [](const http::Request& one) {
                              return one.method == "POST" && one.url.ends_with("/servers");
                            });
    };
    return openstack::make_provider(context, config, lossy);
  };
  const std::string id = "6f0c2b1e-9d4a-4c57-8e33-0a5b7c1d2e4f";
  for (const auto* start : {"openstack:///", "openstack://RegionOne/", "/", "RegionOne/"}) {
    subject.provider_ids[start + id] = id;
  }
  subject.provider_ids["openstack:///6F0C2B1E-9D4A-4C57-8E33-0A5B7C1D2E4F"] = id;
  expect_conformance(subject);
}

}  // namespace
}  // namespace davit::testing
