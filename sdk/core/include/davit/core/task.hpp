#pragma once

#include <utility>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>

#include <davit/core/result.hpp>

namespace davit {

using Executor = boost::asio::any_io_executor;

/// An operation that starts when it is awaited, so coroutines take their arguments by value.
/// An object must outlive the tasks that its methods give, unless its header says otherwise.
///
/// Cancelling a task fails the wait in progress with `Code::cancelled`, and makes its next
/// `co_await` throw. Let that exception pass and clean up in destructors: `spawn` and the other
/// functions of `concurrency.hpp` turn it back into `Code::cancelled`.
///
/// Tasks that are still waiting when their `io_context` is destroyed are freed in no fixed order,
/// so end them first if a destructor in one touches what it has borrowed.
template <class T>
using Task = boost::asio::awaitable<Result<T>>;

}  // namespace davit

// GCC 12 frees a temporary in an awaited call twice, with no warning. Only `co_await` is refused,
// so a program that keeps to the blocking calls still builds.
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
namespace davit {

template <class T>
Task<T> operator co_await(Task<T>&& task) {
  static_assert(sizeof(T*) == 0,
                "GCC 12 miscompiles coroutines. To co_await a davit::Task, build with GCC 13 or "
                "later, or with clang 19 or later (on Debian 12: apt install clang-19, then "
                "CXX=clang++-19). BlockingCloud works with GCC 12.");
  return std::move(task);
}

namespace detail {

// For `BlockingRunner::run`, whose one await is of a safe form. The constraint makes it win.
template <class T>
  requires true
Task<T> operator co_await(Task<T>&& task) {
  return std::move(task);
}

}  // namespace detail
}  // namespace davit
#endif
