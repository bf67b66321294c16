#include <algorithm>
#include <tuple>

#include <davit/core/concurrency.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

#include "pods.hpp"

namespace davit::drain {
namespace {

constexpr Duration eviction_time_limit = std::chrono::seconds(10);

json::Object eviction_of(const kube::Pod& pod, bool unreachable) {
  json::Object options;
  // A StatefulSet's next pod has the same name, and may be on another Node by now.
  options["preconditions"].emplace_object()["uid"] = pod.metadata.uid;
  if (unreachable) options["gracePeriodSeconds"] = 1;

  const kube::ObjectMeta metadata{.name = pod.metadata.name, .ns = pod.metadata.ns};
  return {{"apiVersion", "policy/v1"},
          {"kind", "Eviction"},
          {"metadata", metadata.to_json()},
          {"deleteOptions", std::move(options)}};
}

/// A pod that cannot be evicted is a finding, and does not hold up the others.
Task<void> evict(kube::Client client, kube::Pod pod, bool unreachable, Report& report) {
  const kube::Target target{
      .resource = kube::Pod::resource, .key = pod.metadata.key(), .subresource = "eviction"};
  auto request = client.create(target, eviction_of(pod, unreachable));
  const auto reply =
      co_await with_deadline(*client.context().clock, eviction_time_limit, std::move(request));

  Blocker blocker{.pod = target.key};
  if (!reply) {
    const auto& error = reply.error();
    if (error.code == Code::not_found) co_return ok();
    if (error.code == Code::cancelled) co_return fail(error);
    blocker.cause =
        error.code == Code::throttled ? Blocker::Cause::refused : Blocker::Cause::eviction_failed;
    blocker.detail = error.message;
  }
  report.blockers.push_back(std::move(blocker));
  co_return ok();
}

std::string describe_blocker(const Blocker& blocker) {
  constexpr std::size_t longest_detail = 600;
  const auto pod = blocker.pod.to_string();
  const auto words = text::abbreviate(blocker.detail, longest_detail);
  switch (blocker.cause) {
    case Blocker::Cause::refused:
      return fmt::format("pod {} may not be evicted yet ({})", pod, words);
    case Blocker::Cause::eviction_failed:
      return fmt::format("the eviction of pod {} failed ({})", pod, words);
    case Blocker::Cause::not_completed:
      return fmt::format("pod {} has not completed", pod);
    case Blocker::Cause::terminating:
      return fmt::format("pod {} is terminating", pod);
  }
  std::unreachable();
}

}  // namespace

bool Report::only_terminating() const {
  return !done() && std::ranges::all_of(blockers, [](const Blocker& blocker) {
    return blocker.cause == Blocker::Cause::terminating;
  });
}

std::string Report::describe() const {
  constexpr std::size_t most_named = 5;
  return text::list(blockers, describe_blocker, most_named, "; ");
}

Task<Report> drain_once(kube::Client client, kube::Node node) {
  // An empty name would select every pod that is not scheduled yet.
  if (node.metadata.name.empty()) {
    co_return fail(Code::invalid_argument, "drain: the Node has no name");
  }
  Report report;
  const auto cordon =
      runtime::as_modifier<kube::Node>([](auto& fresh) { fresh.spec.unschedulable = true; });
  auto cordoned = co_await runtime::retry_on_conflict(client, node, kube::Part::main, cordon);
  if (!cordoned && cordoned.error().code == Code::not_found) co_return report;
  DAVIT_CO_TRY(node, std::move(cordoned));
  DAVIT_CO_TRY(auto residents, co_await residents_of(client, node));

  std::vector<Task<void>> evictions;
  for (auto& [pod, treatment] : residents) {
    if (treatment == Treatment::evict) {
      evictions.push_back(evict(client, std::move(pod), is_unreachable(node), report));
    } else if (treatment != Treatment::leave) {
      using enum Blocker::Cause;
      const auto cause = treatment == Treatment::await_completion ? not_completed : terminating;
      report.blockers.push_back({.pod = pod.metadata.key(), .cause = cause});
    }
  }
  DAVIT_CO_CHECK(co_await run_all(std::move(evictions)));
  std::ranges::sort(report.blockers, {}, [](const Blocker& blocker) {
    return std::tie(blocker.cause, blocker.pod.ns, blocker.pod.name);
  });
  co_return report;
}

}  // namespace davit::drain
