#pragma once

#include "fixture.hpp"

namespace davit::testing {

class CreatingOnFakeOpenStack : public OnFakeOpenStack {
 protected:
  Result<Creation> create() { return sim.run(cloud.create(spec, ownership)); }
  Result<Removal> remove_all_owned() {
    return sim.run(cloud.remove_all_owned(ownership, std::nullopt));
  }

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

  Ownership ownership{.mark = {.cluster = "cluster", .owner = "machine"}};
  InstanceSpec spec{.name = "worker", .image = "tiny", .machine_type = "m1.small"};
};

inline auto IsWaiting() { return IsOkAnd(::testing::VariantWith<Pending>(::testing::_)); }
inline auto IsRemoved() { return IsOkAnd(::testing::VariantWith<Removed>(::testing::_)); }

}  // namespace davit::testing
