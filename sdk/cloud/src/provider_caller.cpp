#include <algorithm>
#include <stdexcept>

#include <davit/cloud/provider_caller.hpp>

namespace davit {
namespace {

constexpr Metric cloud_calls{"davit_cloud_calls_total", "Calls of the provider, by result."};
constexpr Metric cloud_call_seconds{"davit_cloud_call_duration_seconds",
                                    "How long calls of the provider took."};

std::string name_of(const std::shared_ptr<Provider>& provider) {
  if (!provider) throw std::invalid_argument("a Cloud needs a provider");
  return provider->name();
}

/// How long one call may sleep because of `Retry-After`. Its caller hears nothing meanwhile.
constexpr Duration longest_silent_wait = std::chrono::seconds(30);

bool is_change(CallKind kind) { return kind == CallKind::changing || kind == CallKind::creating; }

bool is_worth_repeating(CallKind kind, Code code) {
  // After a deadline the caller has waited long enough, and must get the chance to say so.
  if (kind == CallKind::polling || code == Code::deadline_exceeded) return false;
  return is_transient(code) && (kind != CallKind::creating || !may_have_taken_effect(code));
}

/// Keeps what a cancelled `task` says that it was waiting for, which `limit_time` drops.
Task<void> note_interruption(Task<void> task, std::string& detail) {
  auto result = co_await std::move(task);
  if (!result && result.error().code == Code::cancelled && result.error().message != "cancelled") {
    detail = ": " + result.error().message;
  }
  co_return result;
}

}  // namespace

ProviderCaller::ProviderCaller(Context context, std::shared_ptr<Provider> provider,
                               const CloudOptions& options)
    : context_(std::move(context)),
      provider_(std::move(provider)),
      provider_name_(name_of(provider_)),
      options_(options),
      limiter_(context_.clock, options.rate_limit),
      in_flight_(std::max<std::size_t>(options.max_concurrent_calls, 1)),
      pause_(context_, fmt::format("provider '{}'", provider_name_), longest_silent_wait) {}

Duration ProviderCaller::settle_time() const {
  constexpr Duration longest = std::chrono::years(1);  // Sums of it must not overflow.
  return std::min(std::max(options_.settle_time, 2 * std::min(options_.request_timeout, longest)),
                  longest);
}

Result<void> ProviderCaller::check_answering(TimePoint since) const {
  if (last_timeout_ <= since || last_answer_ > since) return ok();
  return fail(Code::unreachable, "not sent, since a call ahead of it got {}", timeout_message_);
}

Task<void> ProviderCaller::repeat(std::string_view operation, CallKind kind,
                                  const std::function<Task<void>()>& attempt,
                                  const std::function<Task<void>()>& before_each) {
  if (is_change(kind)) DAVIT_CO_CHECK(context_.check_may_change());
  std::optional<Error> in_doubt;
  Duration asked_to_wait{};
  Error error;
  for (int tries = 1;; ++tries) {
    auto permit = co_await admit(kind);
    auto ready = permit ? ok() : fail(permit.error());
    if (ready && before_each) ready = co_await before_each();
    if (ready && is_change(kind)) ready = context_.check_may_change();
    if (!ready) {
      error = std::move(ready).error();
      break;
    }
    auto result = co_await try_once(operation, kind, attempt());
    if (result) co_return result;
    permit->reset();
    error = std::move(result).error();
    if (is_change(kind) && may_have_taken_effect(error.code)) in_doubt = error;
    asked_to_wait += error.retry_after.value_or(Duration::zero());
    if (tries >= options_.attempts || asked_to_wait > longest_silent_wait ||
        !is_worth_repeating(kind, error.code)) {
      break;
    }
    context_.log->debug("retrying a cloud call",
                        {{"operation", operation}, {"error", error.message}});
    const auto delay = error.retry_after.value_or(options_.backoff.delay(tries, *context_.random));
    DAVIT_CO_CHECK(co_await context_.clock->sleep_for(delay));
  }
  if (in_doubt && !may_have_taken_effect(error.code)) {
    error.code = in_doubt->code;
    error.message += "; an earlier try may have taken effect: " + in_doubt->message;
  }
  co_return fail(std::move(error));
}

Task<Semaphore::Permit> ProviderCaller::admit(CallKind kind) {
  if (kind == CallKind::cached) co_return nullptr;
  const auto queued_at = context_.clock->now();
  DAVIT_CO_TRY(auto permit, co_await in_flight_.acquire());
  DAVIT_CO_CHECK(check_answering(queued_at));
  // A pause also holds those who were queued before it began.
  for (bool paused = true; paused; paused = pause_.active()) {
    DAVIT_CO_CHECK(co_await pause_.wait());
    DAVIT_CO_CHECK(co_await limiter_.wait());
  }
  co_return permit;
}

Task<void> ProviderCaller::try_once(std::string_view operation, CallKind kind, Task<void> attempt) {
  auto& clock = *context_.clock;
  const auto began = clock.now();
  std::string awaited;
  auto result = co_await detail::limit_time(clock, options_.request_timeout,
                                            note_interruption(std::move(attempt), awaited));
  const auto code = result ? std::nullopt : std::optional(result.error().code);
  if (code == Code::deadline_exceeded && awaited.empty()) {
    awaited = fmt::format(" from provider '{}'", provider_name_);
  }
  if (!result) {
    auto& error = result.error();
    error.message += awaited;
    if (auto& wait = error.retry_after) {
      if (kind != CallKind::cached && !provider_->pauses_each_service()) pause_.begin(*wait);
      wait = std::min(*wait, ServicePause::longest);
    }
  }
  if (code == Code::deadline_exceeded) {
    last_timeout_ = clock.now();
    timeout_message_ = result.error().message;
  }
  if (kind == CallKind::cached && (result || code == Code::cancelled)) co_return result;
  if (code != Code::deadline_exceeded && code != Code::cancelled) last_answer_ = clock.now();

  context_.metrics->count(cloud_calls,
                          {{"operation", operation}, {"result", code ? to_string(*code) : "ok"}});
  context_.metrics->observe(cloud_call_seconds, {{"operation", operation}},
                            std::chrono::duration<double>(clock.now() - began).count());
  co_return result;
}

}  // namespace davit
