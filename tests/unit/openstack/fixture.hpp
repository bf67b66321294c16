#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include <davit/http/url.hpp>
#include <davit/testing/fake_openstack.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

#include "support/json.hpp"

namespace davit::testing {

using Route = FakeOpenStack::Route;
using Intercepted = std::optional<Result<http::Response>>;

template <class T>
T value_of(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

inline InstanceIdentifier server_id(std::string id) {
  return {.provider = "openstack", .id = std::move(id)};
}

inline http::Response response_of(int status, std::string body = "") {
  return {.status = status, .body = std::move(body)};
}

/// The real provider and `Cloud` on the fake, in virtual time.
class OnFakeOpenStack : public ::testing::Test {
 protected:
  /// Answers every request of `route` with `reply`.
  void answer(Route route, const Result<http::Response>& reply) {
    fake.override_replies([=](Route seen, const http::Request& /*request*/) {
      return seen == route ? Intercepted(reply) : std::nullopt;
    });
  }

  /// Keeps each request from now on in `sent`.
  void record_requests() {
    fake.override_replies([this](Route /*route*/, const http::Request& request) {
      sent.push_back(request);
      return Intercepted();
    });
  }

  /// Runs the tasks side by side, and gives their results in order.
  template <class T>
  std::vector<Result<T>> run_together(std::vector<Task<T>> tasks) {
    std::vector<std::optional<Result<T>>> slots(tasks.size());
    std::vector<EventLoop::Background> running;
    running.reserve(tasks.size());
    for (std::size_t at = 0; at < tasks.size(); ++at) {
      running.push_back(sim.start(davit::detail::store_result(std::move(tasks[at]), slots[at])));
    }
    sim.run_for(std::chrono::minutes(5));
    std::vector<Result<T>> results;
    results.reserve(slots.size());
    for (const auto& slot : slots) results.push_back(slot.value_or(fail(Code::internal, "stuck")));
    return results;
  }

  Result<Lookup> find(const std::string& id) { return sim.run(cloud.find(server_id(id))); }
  InstanceStatus status_of(const std::string& id) {
    return std::get<InstanceStatus>(value_of(find(id)));
  }

  Simulation sim;
  FakeOpenStack fake{sim.context()};
  /// What the provider reads its configuration from.
  openstack::Config config = fake.config();
  std::shared_ptr<Provider> provider = value_of(
      openstack::make_provider(sim.context(), [this] { return config; }, fake.transport_factory()));
  Cloud cloud{sim.context(), provider};
  std::vector<http::Request> sent;
};

inline auto IsPresent() { return IsOkAnd(::testing::VariantWith<InstanceStatus>(::testing::_)); }
inline auto IsAbsent() { return IsOkAnd(::testing::VariantWith<Absent>(::testing::_)); }
inline auto IsNotMine() { return IsOkAnd(::testing::VariantWith<NotMine>(::testing::_)); }

}  // namespace davit::testing
