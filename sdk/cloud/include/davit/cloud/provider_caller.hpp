#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include <davit/cloud/cloud.hpp>
#include <davit/cloud/service_pause.hpp>
#include <davit/core/concurrency.hpp>

namespace davit {

enum class CallKind {
  /// Usually answered from memory, so it is not paced, and only its failures are counted.
  cached,
  reading,
  /// Has the same effect however often it is made.
  changing,
  /// Repeated only after a failure that had no effect.
  creating,
  /// Never repeated: its caller must see each failure.
  polling,
};

/// The one way to a provider: pacing, a deadline, retries, metrics and no exceptions. It sends no
/// change in a dry run, or past the leader's deadline. `Cloud::caller` gives it, so that a
/// capability of your own needs no method in `Cloud`.
class ProviderCaller {
 public:
  ProviderCaller(Context context, std::shared_ptr<Provider> provider, const CloudOptions& options);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const CloudOptions& options() const { return options_; }
  [[nodiscard]] const Provider& provider() const { return *provider_; }
  [[nodiscard]] const std::string& provider_name() const { return provider_name_; }
  /// `CloudOptions::settle_time`, or twice the request timeout if that is longer.
  [[nodiscard]] Duration settle_time() const;

  /// Null if the provider lacks it. Call its tasks only through `call`, `repeat` or a `Step`.
  template <class Interface>
  [[nodiscard]] Interface* capability() const {
    return dynamic_cast<Interface*>(provider_.get());
  }
  template <class Interface>
  [[nodiscard]] bool offers() const {
    return capability<Interface>() != nullptr;
  }

  /// For a call that has stood in a queue `since` then. Fails if a call ahead of it has passed its
  /// deadline and none was answered, so that the queue does not time out one by one.
  [[nodiscard]] Result<void> check_answering(TimePoint since) const;

  /// `operation` labels the metrics, and must be a literal.
  template <class Interface, class T, class... Arguments>
  Task<T> call(std::string_view operation, CallKind kind,
               Task<T> (Interface::*method)(Arguments...),
               std::type_identity_t<Arguments>... arguments) {
    auto* target = capability<Interface>();
    if (target == nullptr) {
      co_return fail(Code::unsupported, "provider '{}' does not offer {}", provider_name_,
                     operation);
    }
    std::optional<Result<T>> answer;
    const std::function<Task<void>()> attempt = [&] {
      return detail::store_result(begin(target, method, arguments...), answer);
    };
    DAVIT_CO_CHECK(co_await repeat(operation, kind, attempt));
    co_return *std::move(answer);  // NOLINT(bugprone-unchecked-optional-access): set on success
  }

  /// `call` for any task. `before_each` runs after the waits of each try, and its error ends all.
  Task<void> repeat(std::string_view operation, CallKind kind,
                    const std::function<Task<void>()>& attempt,
                    const std::function<Task<void>()>& before_each = nullptr);

 private:
  /// A method that is no coroutine may throw as it is called. This moves that into the task.
  template <class Interface, class T, class... Arguments>
  static Task<T> begin(Interface* target, Task<T> (Interface::*method)(Arguments...),
                       std::type_identity_t<Arguments>... arguments) {
    auto task = (target->*method)(std::move(arguments)...);
    if (!task.valid()) co_return fail(Code::internal, "the provider returned an empty task");
    co_return co_await std::move(task);
  }

  /// Waits until the call may be made.
  Task<Semaphore::Permit> admit(CallKind kind);
  Task<void> try_once(std::string_view operation, CallKind kind, Task<void> attempt);

  Context context_;
  std::shared_ptr<Provider> provider_;
  std::string provider_name_;
  CloudOptions options_;
  RateLimiter limiter_;
  Semaphore in_flight_;
  ServicePause pause_;
  TimePoint last_answer_ = TimePoint::min();
  TimePoint last_timeout_ = TimePoint::min();
  std::string timeout_message_;
};

}  // namespace davit
