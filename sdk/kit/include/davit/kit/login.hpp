#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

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

namespace detail {

/// `Login` without its type.
class AnyLogin {
 public:
  using Fetch = std::function<Task<Grant<void>>()>;

  AnyLogin(Context context, std::string service, Fetch fetch);

  Task<std::shared_ptr<const void>> get();
  [[nodiscard]] const std::shared_ptr<const void>& latest() const { return grant_.value; }
  void reject(const void* value);
  void reset();

 private:
  [[nodiscard]] bool usable_before(TimePoint limit) const;
  void back_off(const Error& error);

  Context context_;
  std::string service_;
  Fetch fetch_;
  Semaphore lock_{1};
  Grant<void> grant_;
  bool rejected_ = false;
  int resets_ = 0;
  int failures_ = 0;
  Error failure_;
  TimePoint next_fetch_ = TimePoint::min();
};

}  // namespace detail

/// One login for all the callers of a service. They share each request for it, it is renewed before
/// it expires, and after a failure they all get that error until a back-off has passed.
template <class T>
class Login {
 public:
  using Fetch = std::function<Task<Grant<T>>()>;

  /// `service`, such as "OpenStack", is for logs and errors.
  Login(Context context, std::string service, Fetch fetch)
      : login_(std::move(context), std::move(service),
               [fetch = std::move(fetch)] { return without_type(fetch()); }) {}

  /// A value that has not expired, and has not been rejected.
  Task<std::shared_ptr<const T>> get() {
    DAVIT_CO_TRY(auto value, co_await login_.get());
    co_return std::static_pointer_cast<const T>(std::move(value));
  }

  /// The last value that was fetched, usable or not. Null before the first, and after `reset`.
  [[nodiscard]] std::shared_ptr<const T> latest() const {
    return std::static_pointer_cast<const T>(login_.latest());
  }

  /// The service refused this value. Does nothing if it has been replaced since.
  void reject(const T& value) { login_.reject(&value); }

  /// The credentials have changed: forgets the value, the back-off and any fetch under way.
  void reset() { login_.reset(); }

 private:
  static Task<Grant<void>> without_type(Task<Grant<T>> fetch) {
    DAVIT_CO_TRY(auto grant, co_await std::move(fetch));
    co_return Grant<void>{std::move(grant.value), grant.renew_at, grant.expires_at};
  }

  detail::AnyLogin login_;
};

}  // namespace davit::kit
