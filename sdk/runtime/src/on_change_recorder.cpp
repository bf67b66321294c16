#include <algorithm>

#include <davit/runtime/on_change_recorder.hpp>

namespace davit::runtime {

bool is_refusal(const Error& error) {
  // A webhook that is down gives a 500.
  return error.code == Code::permission_denied || error.code == Code::invalid_argument ||
         (error.code == Code::unavailable && error.message.contains("webhook"));
}

void OnChangeRecorder::record(Event event) {
  if (note(event.uid, event.reason, event.message)) events_->record(std::move(event));
}

void OnChangeRecorder::warn_if_refused(const kube::Resource& resource,
                                       const kube::ObjectMeta& metadata, const Error& error) {
  if (!is_refusal(error)) return;
  about(resource, metadata, EventType::warning, "WriteRefused", error.message);
}

bool OnChangeRecorder::note(const std::string& uid, const std::string& topic, std::string state) {
  constexpr std::chrono::minutes reminder_period(30);
  const auto now = clock_->now();
  const auto has_expired = [now](const auto& entry) { return now >= entry.second.expiry; };
  // Nothing says when an object is gone.
  if (now >= next_sweep_) {
    next_sweep_ = now + reminder_period;
    std::erase_if(noted_,
                  [&](const auto& of) { return std::ranges::all_of(of.second, has_expired); });
  }
  auto& last = noted_[uid][topic];
  if (now < last.expiry && last.state == state) return false;
  last = {.state = std::move(state), .expiry = now + reminder_period};
  return true;
}

}  // namespace davit::runtime
