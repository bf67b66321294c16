#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include <davit/core/backoff.hpp>
#include <davit/core/context.hpp>
#include <davit/core/sync.hpp>

namespace davit::kit {

/// What a login gave, such as a token, and for how long.
template <class T>
struct Grant {
  std::shared_ptr<const T> value;
  /// From then on the next caller renews it, while the others go on with it.
  TimePoint renew_at = TimePoint::max();
  /// Until then it is still used if it cannot be renewed.
  TimePoint expires_at = TimePoint::max();
};

/// One login for all the callers of a service. They share each request for it, it is renewed before
/// it expires, and after a failure they all get that error until a back-off has passed.
template <class T>
class Login {
 public:
  using Fetch = std::function<Task<Grant<T>>()>;

  /// `service`, such as "OpenStack", is for logs and errors.
  Login(Context context, std::string service, Fetch fetch)
      : context_(std::move(context)), service_(std::move(service)), fetch_(std::move(fetch)) {}

  /// A value that has not expired, and has not been rejected.
  Task<std::shared_ptr<const T>> get() {
    const bool being_renewed = lock_.in_use() > 0;
    if (usable_before(being_renewed ? grant_.expires_at : grant_.renew_at)) co_return grant_.value;

    // If the holder is cancelled, the next in line logs in instead.
    DAVIT_CO_TRY(const auto turn, co_await lock_.acquire());
    while (!usable_before(grant_.renew_at) && context_.clock->now() >= next_fetch_) {
      const int resets = resets_;
      auto grant = co_await fetch_();
      if (!grant && grant.error().code == Code::cancelled) co_return fail(grant.error());
      if (resets != resets_) continue;
      if (grant) {
        grant_ = *std::move(grant);
        rejected_ = false;
        failures_ = 0;
        co_return grant_.value;
      }
      back_off(grant.error());
    }
    if (usable_before(grant_.expires_at)) co_return grant_.value;

    auto error = failure_;
    if (error.retry_after) error.retry_after = next_fetch_ - context_.clock->now();
    co_return fail(std::move(error));
  }

  /// The last value that was fetched, usable or not. Null before the first, and after `reset`.
  [[nodiscard]] std::shared_ptr<const T> latest() const { return grant_.value; }

  /// The service refused this value. Does nothing if it has been replaced since.
  void reject(const T& value) { rejected_ |= grant_.value.get() == &value; }

  /// The credentials have changed: forgets the value, the back-off and any fetch under way.
  void reset() {
    ++resets_;
    grant_ = {};
    failures_ = 0;
    next_fetch_ = TimePoint::min();
  }

 private:
  [[nodiscard]] bool usable_before(TimePoint limit) const {
    return grant_.value && !rejected_ && context_.clock->now() < std::min(limit, grant_.expires_at);
  }

  void back_off(const Error& error) {
    using namespace std::chrono_literals;
    // Services lock an account after a few wrong passwords.
    const auto backoff = is_transient(error.code) ? Backoff{50ms, 15s} : Backoff{2s, 1min};
    const auto delay = backoff.delay(++failures_, *context_.random);
    next_fetch_ = context_.clock->after(std::max(delay, error.retry_after.value_or(delay)));
    failure_ = error.within("log in to " + service_);
    context_.log->warning("cannot log in to " + service_, {{"error", failure_.message}});
  }

  Context context_;
  std::string service_;
  Fetch fetch_;
  Semaphore lock_{1};
  Grant<T> grant_;
  bool rejected_ = false;
  int resets_ = 0;
  int failures_ = 0;
  Error failure_;
  TimePoint next_fetch_ = TimePoint::min();
};

}  // namespace davit::kit
