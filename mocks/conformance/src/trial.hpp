#pragma once

#include <functional>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include <davit/cloud/load_balancer_spec.hpp>
#include <davit/cloud/owned/record.hpp>
#include <davit/core/concurrency.hpp>
#include <davit/testing/conformance.hpp>
#include <davit/testing/event_loop.hpp>

namespace davit::testing::conformance {

/// What a rule answers when the provider does not keep it.
template <class... Args>
[[nodiscard]] std::unexpected<Error> broken(fmt::format_string<Args...> format, Args&&... args) {
  return fail(Code::internal, format, std::forward<Args>(args)...);
}

template <class T>
std::string shown(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

std::string shown(const Lookup& lookup);

/// Holds the provider for as long as the call lasts, and moves an exception into the task.
template <class Interface, class T, class... Arguments>
Task<T> begin_call(std::shared_ptr<Provider> provider, Task<T> (Interface::*method)(Arguments...),
                   std::type_identity_t<Arguments>... arguments) {
  auto task = (dynamic_cast<Interface&>(*provider).*method)(std::move(arguments)...);
  if (!task.valid()) co_return broken("the provider returned an empty task");
  co_return co_await std::move(task);
}

/// One run of the suite: what the rules share, and their way to the provider.
class Trial {
 public:
  Trial(EventLoop& event_loop, const ConformanceSubject& tested, std::shared_ptr<Provider> made);

  template <class Interface>
  [[nodiscard]] bool offers() const {
    return dynamic_cast<Interface*>(provider.get()) != nullptr;
  }

  template <class T>
  Result<T> run(Task<T> task) {
    return loop.run(with_deadline(loop.clock(), subject.patience, std::move(task)));
  }

  /// Like `Cloud`, it tries again after a passing failure that had no effect.
  template <class Interface, class T, class... Arguments>
  Result<T> call(Task<T> (Interface::*method)(Arguments...),
                 const std::type_identity_t<Arguments>&... arguments) {
    const auto end = loop.clock().after(subject.patience);
    for (;;) {
      auto result = run(begin_call(provider, method, arguments...));
      if (result || !is_transient(result.error().code) ||
          may_have_taken_effect(result.error().code) || loop.clock().now() >= end) {
        return result;
      }
      pause(result.error().retry_after.value_or(poll_interval));
    }
  }

  /// Repeats `check` until it succeeds. Once patience runs out, its last error is the result.
  Result<void> eventually(const std::function<Result<void>()>& check);
  void pause(Duration span);

  /// Succeeds if `outcome` is a refusal that holds `text` and invites no retry.
  static Result<void> require_refusal(const Result<void>& outcome, const std::string& text);

  /// A mark that the clean-up will look for.
  OwnerMark new_mark();
  /// The sample spec, named `prefix` and then `ending`.
  [[nodiscard]] InstanceSpec spec_named(std::string_view ending) const;
  /// Calls `create` for as long as it is pending.
  Result<InstanceStatus> create(const InstanceSpec& spec, const OwnerMark& mark);

  /// Any answer but a status of that instance is an error.
  Result<InstanceStatus> find_present(const InstanceIdentifier& id);
  Result<InstanceStatus> await_state(const InstanceIdentifier& id, InstanceState state);
  /// The ids of those listed that pass `filter`.
  Result<std::set<std::string>> listed(const InstanceFilter& filter);

  /// A sample instance, once the rule "create" has held.
  struct Sample {
    InstanceIdentifier id;
    InstanceSpec spec;
    OwnerMark mark;
  };

  struct Balancer {
    LoadBalancerSpec spec;
    owned::Record record;
    /// The first that it had, which must not change.
    LoadBalancerStatus status;
  };

  static constexpr Duration poll_interval = std::chrono::milliseconds(300);

  EventLoop& loop;
  const ConformanceSubject& subject;
  std::shared_ptr<Provider> provider;
  /// Of every name, and the cluster of every mark.
  std::string prefix;
  Scope scope;
  std::size_t long_list;
  std::vector<OwnerMark> marks;
  /// Whatever `create` answered with, marked or not.
  std::vector<InstanceStatus> created;
  /// The name of `neighbour` starts with that of `first`.
  Sample first;
  Sample neighbour;
  /// They differ in their marks and UIDs alone.
  Balancer first_balancer;
  Balancer second_balancer;
};

}  // namespace davit::testing::conformance
