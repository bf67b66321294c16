#pragma once

#include <utility>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>

#include <davit/core/result.hpp>

namespace davit {

using Executor = boost::asio::any_io_executor;

/// An operation that starts when it is awaited, so coroutines take their arguments by value.
///
/// Cancelling a task fails the wait in progress with `Code::cancelled`, and makes its next
/// `co_await` throw. Let that exception pass and clean up in destructors: `spawn` and the other
/// functions of `concurrency.hpp` turn it back into `Code::cancelled`.
template <class T>
using Task = boost::asio::awaitable<Result<T>>;

}  // namespace davit
