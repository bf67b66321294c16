#include <davit/runtime/on_change_recorder.hpp>

namespace davit::runtime {

void OnChangeRecorder::record_with(Event event, std::string_view detail) {
  constexpr std::chrono::minutes reminder_period(30);
  // This also drops the objects that are gone.
  if (clock_->now() >= next_reminder_) {
    next_reminder_ = clock_->after(reminder_period);
    sent_.clear();
  }
  const auto [last, added] = sent_[event.uid].try_emplace(event.reason, event.message);
  if (!added && std::exchange(last->second, event.message) == event.message) return;
  event.message += detail;
  events_->record(std::move(event));
}

}  // namespace davit::runtime
