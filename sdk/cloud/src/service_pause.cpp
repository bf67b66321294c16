#include <algorithm>

#include <davit/cloud/service_pause.hpp>

namespace davit {

ServicePause::ServicePause(Context context, std::string service, Duration longest_wait)
    : context_(std::move(context)), service_(std::move(service)), longest_wait_(longest_wait) {}

void ServicePause::begin(Duration retry_after) {
  const auto length = std::min(retry_after, longest);
  if (length <= Duration::zero()) return;
  if (!active()) {
    const auto log = length > longest_wait_ ? &Logger::warning : &Logger::info;
    (*context_.log.*log)(
        "pausing the requests to " + service_,
        {{"retry_after", format_duration(retry_after)}, {"pause", format_duration(length)}});
  }
  until_ = std::max(until_, context_.clock->after(length));
}

Task<void> ServicePause::wait() const {
  auto& clock = *context_.clock;
  const auto give_up_at = clock.after(longest_wait_);
  while (active()) {
    if (until_ > give_up_at) {
      // The text holds no time, so that an event about it is not sent again for each try.
      co_return fail(Error{.code = Code::throttled,
                           .message = service_ + " asked for a pause, with Retry-After",
                           .retry_after = until_ - clock.now()});
    }
    DAVIT_CO_CHECK(co_await clock.sleep_until(until_));
  }
  co_return ok();
}

}  // namespace davit
