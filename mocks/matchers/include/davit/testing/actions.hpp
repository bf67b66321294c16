#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <gmock/gmock.h>

#include <davit/core/sync.hpp>
#include <davit/core/task.hpp>
#include <davit/testing/printers.hpp>

/// GoogleMock actions for methods that return a `Task`.
namespace davit::testing {
namespace detail {

template <class R>
boost::asio::awaitable<R> ready(R result) {
  co_return std::move(result);
}

template <class R>
boost::asio::awaitable<R> until_cancelled() {
  const Signal never;
  auto cancelled = co_await never.wait();
  co_return fail(std::move(cancelled).error());
}

template <class Value>
struct ReturnAction {
  Value value;

  template <class R, class... Args>
  operator ::testing::Action<boost::asio::awaitable<R>(Args...)>() const {  // NOLINT(*-explicit-*)
    return [result = R(value)](const Args&...) { return ready<R>(result); };
  }
};

struct HangAction {
  template <class R, class... Args>
  operator ::testing::Action<boost::asio::awaitable<R>(Args...)>() const {  // NOLINT(*-explicit-*)
    return [](const Args&...) { return until_cancelled<R>(); };
  }
};

}  // namespace detail

/// Succeeds with `value`.
template <class Value>
detail::ReturnAction<Value> CoReturn(Value value) {
  return {std::move(value)};
}

/// Succeeds, for a `Task<void>`.
inline detail::ReturnAction<Result<void>> CoReturn() { return {}; }

/// Fails with this error.
inline detail::ReturnAction<std::unexpected<Error>> CoFail(Error error) {
  return {fail(std::move(error))};
}

/// Fails with this code and a stock message.
inline detail::ReturnAction<std::unexpected<Error>> CoFail(Code code) {
  return {fail(code, "injected {}", to_string(code))};
}

/// Never answers, until it is cancelled.
inline detail::HangAction CoHang() { return {}; }

}  // namespace davit::testing
