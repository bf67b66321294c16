#include <algorithm>

#include <davit/core/backoff.hpp>
#include <davit/kit/login.hpp>

namespace davit::kit::detail {
namespace {

/// Services lock an account after a few wrong passwords.
constexpr Backoff refusal_backoff{.first = std::chrono::seconds(2),
                                  .limit = std::chrono::minutes(1)};
constexpr Backoff outage_backoff{.first = std::chrono::milliseconds(50),
                                 .limit = std::chrono::seconds(15)};

}  // namespace

AnyLogin::AnyLogin(Context context, std::string service, Fetch fetch)
    : context_(std::move(context)), service_(std::move(service)), fetch_(std::move(fetch)) {}

bool AnyLogin::usable_before(TimePoint limit) const {
  return grant_.value && !rejected_ && context_.clock->now() < std::min(limit, grant_.expires_at);
}

Task<std::shared_ptr<const void>> AnyLogin::get() {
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

void AnyLogin::reject(const void* value) {
  if (grant_.value.get() == value) rejected_ = true;
}

void AnyLogin::reset() {
  ++resets_;
  grant_ = {};
  failures_ = 0;
  next_fetch_ = TimePoint::min();
}

void AnyLogin::back_off(const Error& error) {
  const auto& backoff = is_transient(error.code) ? outage_backoff : refusal_backoff;
  const auto delay = backoff.delay(++failures_, *context_.random);
  next_fetch_ = context_.clock->after(std::max(delay, error.retry_after.value_or(delay)));
  failure_ = error.within("log in to " + service_);
  context_.log->warning("cannot log in to " + service_, {{"error", failure_.message}});
}

}  // namespace davit::kit::detail
