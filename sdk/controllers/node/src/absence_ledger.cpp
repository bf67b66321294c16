#include "absence_ledger.hpp"

#include <algorithm>

namespace davit::node {

void AbsenceLedger::confirm_absent(const std::string& uid, bool counts, TimePoint now) {
  auto& absence = absences_[uid];
  absence.repeated = absence.since.has_value();
  if (!absence.since) absence.since = now;
  if (std::exchange(absence.counts, counts)) --counted_;
  if (counts) ++counted_;
  if (over_limit()) last_over_limit_ = now;
}

void AbsenceLedger::doubt(const std::string& uid) {
  if (const auto found = absences_.find(uid); found != absences_.end()) found->second.since.reset();
}

void AbsenceLedger::clear(const std::string& uid) {
  const auto removed = absences_.extract(uid);
  if (removed && removed.mapped().counts) --counted_;
}

bool AbsenceLedger::is_ripe(const std::string& uid, TimePoint now) const {
  const auto found = absences_.find(uid);
  if (found == absences_.end()) return false;
  const auto& [since, repeated, counts] = found->second;
  if (!since || !repeated || now - *since < policy_.grace) return false;
  if (now - *since >= policy_.hold) return true;
  // A cloud that is recovering brings instances back one by one, so the last few get a new grace.
  return !over_limit() && (!last_over_limit_ || now - *last_over_limit_ >= policy_.grace);
}

std::size_t AbsenceLedger::limit() const {
  return std::max(policy_.limit_count, nodes_ * policy_.limit_percent / 100);
}

}  // namespace davit::node
