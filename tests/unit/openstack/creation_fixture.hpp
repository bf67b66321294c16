#pragma once

#include "fixture.hpp"
#include "support/removal.hpp"

namespace davit::testing {

class CreatingOnFakeOpenStack : public OnFakeOpenStack {
 protected:
  Result<Creation> create() { return sim.run(provider->create(spec, mark)); }
  Result<Attachment> attach_to(const InstanceIdentifier& id, const FloatingIpSpec& wanted = {}) {
    return sim.run(dynamic_cast<FloatingIps&>(*provider).attach_floating_ip(id, wanted, mark));
  }
  Result<Removal> remove_all_owned() { return remove_by_mark(sim, provider, mark, spec.name); }
  OwnedResources& resources() { return dynamic_cast<OwnedResources&>(*provider); }

  /// Calls `create` until it gives an instance.
  InstanceStatus created() {
    for (int call = 0; call < 10; ++call) {
      const auto creation = value_of(create());
      if (const auto* status = std::get_if<InstanceStatus>(&creation)) return *status;
      sim.run_for(std::chrono::seconds(10));
    }
    throw std::runtime_error("the creation is still pending");
  }

  /// Answers each POST to that collection with `reply`.
  void answer_posts(const std::string& collection, const Result<http::Response>& reply) {
    fake.override_replies([=](Route /*route*/, const http::Request& request) {
      const bool meant = request.method == "POST" && request.url.ends_with("/" + collection);
      return meant ? Intercepted(reply) : std::nullopt;
    });
  }

  /// How many servers, ports, volumes and floating IPs there are.
  [[nodiscard]] std::vector<std::size_t> census() const {
    return {fake.items("servers").size(), fake.items("ports").size(), fake.items("volumes").size(),
            fake.items("floatingips").size()};
  }

  /// That of `mark`. It must stay as it is, or an upgrade would lose sight of tagged servers.
  static constexpr const char* tag = "davit-f5402a5944612d2e";
  OwnerMark mark{.cluster = "cluster", .owner = "machine"};
  InstanceSpec spec{.name = "worker", .image = "tiny", .machine_type = "m1.small"};
};

inline auto IsWaiting() { return IsOkAnd(::testing::VariantWith<Pending>(::testing::_)); }
inline auto IsRemoved() { return IsOkAnd(::testing::VariantWith<Removed>(::testing::_)); }

}  // namespace davit::testing
