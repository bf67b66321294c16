#include <future>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <davit/core/blocking_runner.hpp>

namespace davit {
namespace {

Task<void> start_and_await(const std::function<Task<void>()>& start) { co_return co_await start(); }

Task<void> as_task(const std::function<Result<void>()>& action) { co_return action(); }

}  // namespace

struct BlockingRunner::Impl {
  boost::asio::thread_pool loop{1};
  Context context = Context::system(loop.get_executor());
};

BlockingRunner::BlockingRunner(std::shared_ptr<Logger> log, std::shared_ptr<Metrics> metrics)
    : impl_(std::make_unique<Impl>()) {
  if (log) impl_->context.log = std::move(log);
  if (metrics) impl_->context.metrics = std::move(metrics);
}

BlockingRunner::~BlockingRunner() {
  impl_->loop.stop();
  impl_->loop.join();
}

const Context& BlockingRunner::context() const { return impl_->context; }

Result<void> BlockingRunner::call(const std::function<Result<void>()>& action) {
  return wait_for([&] { return as_task(action); }, {});
}

Result<void> BlockingRunner::wait_for(const std::function<Task<void>()>& start,
                                      const std::stop_token& stop) {
  if (impl_->loop.get_executor().running_in_this_thread()) {
    return fail(Code::failed_precondition, "a blocking call on the runner's own thread never ends");
  }
  if (stop.stop_requested()) return fail(Code::cancelled, "cancelled");
  const auto promise = std::make_shared<std::promise<Result<void>>>();
  auto future = promise->get_future();
  const auto job = std::make_shared<Job>();
  boost::asio::post(impl_->loop, [this, &start, promise, job] {
    *job =
        spawn(impl_->context.executor, start_and_await(start), [promise, job](Result<void> result) {
          // Whichever thread frees the handle must find nothing in it to cancel.
          job->detach();
          promise->set_value(std::move(result));
        });
  });
  const std::stop_callback on_stop(
      stop, [this, job] { boost::asio::post(impl_->loop, [job] { job->cancel(); }); });
  return future.get();
}

}  // namespace davit
