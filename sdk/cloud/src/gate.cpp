#include "gate.hpp"

#include <algorithm>
#include <stdexcept>

namespace davit::detail {
namespace {

constexpr Metric cloud_calls{"davit_cloud_calls_total", "Calls of the provider, by result."};
constexpr Metric cloud_call_seconds{"davit_cloud_call_duration_seconds",
                                    "How long calls of the provider took."};

std::string name_of(const std::shared_ptr<Provider>& provider) {
  if (!provider) throw std::invalid_argument("a Cloud needs a provider");
  return provider->name();
}

bool is_worth_repeating(CallKind kind, Code code) {
  if (kind == CallKind::polling) return false;
  return is_transient(code) && (kind != CallKind::creating || !may_have_taken_effect(code));
}

}  // namespace

Gate::Gate(Context context, std::shared_ptr<Provider> provider, const CloudOptions& options)
    : context_(std::move(context)),
      provider_(std::move(provider)),
      provider_name_(name_of(provider_)),
      options_(options),
      limiter_(context_.clock, options.rate_limit),
      in_flight_(std::max<std::size_t>(options.max_concurrent_calls, 1)) {}

Task<void> Gate::repeat(std::string_view operation, CallKind kind,
                        const std::function<Task<void>()>& attempt) {
  for (int tries = 1;; ++tries) {
    auto result = co_await try_once(operation, kind, attempt());
    if (result) co_return result;
    const auto& error = result.error();
    if (tries >= options_.attempts || !is_worth_repeating(kind, error.code)) co_return result;
    context_.log->debug("retrying a cloud call",
                        {{"operation", operation}, {"error", error.message}});
    const auto delay = error.retry_after.value_or(options_.backoff.delay(tries, *context_.random));
    DAVIT_CO_CHECK(co_await context_.clock->sleep_for(delay));
  }
}

Task<void> Gate::try_once(std::string_view operation, CallKind kind, Task<void> attempt) {
  auto& clock = *context_.clock;
  if (kind == CallKind::remembered) {
    co_return co_await limit_time(clock, options_.request_timeout, std::move(attempt));
  }
  // The limiter comes second, so that a pause also holds those who were queued before it began.
  DAVIT_CO_TRY(const auto permit, co_await in_flight_.acquire());
  DAVIT_CO_CHECK(co_await limiter_.wait());

  const auto began = clock.now();
  auto result = co_await limit_time(clock, options_.request_timeout, std::move(attempt));
  if (!result && result.error().retry_after) {
    limiter_.pause_for(result.error().retry_after.value_or(Duration::zero()));
  }
  context_.metrics->count(
      cloud_calls,
      {{"operation", operation}, {"result", result ? "ok" : to_string(result.error().code)}});
  context_.metrics->observe(cloud_call_seconds, {{"operation", operation}},
                            std::chrono::duration<double>(clock.now() - began).count());
  co_return result;
}

}  // namespace davit::detail
