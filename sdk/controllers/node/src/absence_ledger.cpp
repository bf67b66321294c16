#include "absence_ledger.hpp"

#include <algorithm>

namespace davit::node {

void AbsenceLedger::confirm_absent(const std::string& uid, bool counts, TimePoint now) {
  auto& absence = absences_[uid];
  auto& timer = absence.timer;
  absence.repeated = timer.last().has_value();
  timer.note_not_found(now, now, std::max({2 * period_, policy_.grace / 4, timer.watched() / 2}));
  if (std::exchange(absence.counts, counts)) --counted_;
  if (counts) ++counted_;
  if (over_limit()) last_over_limit_ = now;
}

void AbsenceLedger::restart_wait(const std::string& uid) {
  const auto found = absences_.find(uid);
  if (found != absences_.end()) found->second = {.counts = found->second.counts};
}

void AbsenceLedger::clear(const std::string& uid) {
  const auto removed = absences_.extract(uid);
  if (removed && removed.mapped().counts) --counted_;
}

bool AbsenceLedger::is_ripe(const std::string& uid, TimePoint now) const {
  const auto found = absences_.find(uid);
  if (found == absences_.end()) return false;
  const auto& absence = found->second;
  if (!absence.repeated || absence.timer.watched() < policy_.grace) return false;
  if (absence.timer.watched() >= policy_.hold) return true;
  // A cloud that is recovering brings instances back one by one, so the last few get a new grace.
  return !over_limit() && (!last_over_limit_ || now - *last_over_limit_ >= policy_.grace);
}

bool AbsenceLedger::is_due(const std::string& uid, TimePoint now) const {
  constexpr Duration longest_pause = std::chrono::seconds(30);
  const auto found = absences_.find(uid);
  if (found == absences_.end() || found->second.timer.watched() <= policy_.grace) return true;
  const auto observed = found->second.timer.watched();
  auto pause = std::min(observed / 10, longest_pause);
  if (observed < policy_.hold) pause = std::min(pause, policy_.hold - observed);
  return now + period_ / 2 >= found->second.timer.last().value_or(now) + pause;
}

std::size_t AbsenceLedger::limit() const {
  return std::max(policy_.limit_count, nodes_ * policy_.limit_percent / 100);
}

}  // namespace davit::node
