#include "vigil.hpp"

#include <algorithm>

#include <davit/runtime/detail/status_fields.hpp>

namespace davit::machine {

Vigil::Vigil(Cloud cloud, std::shared_ptr<Clock> clock, Duration period)
    : cloud_(std::move(cloud)), clock_(std::move(clock)), longest_gap_(2 * period) {}

Duration Vigil::note_denial(const std::string& owner, std::optional<WallTime>& since,
                            TimePoint asked) {
  forget_abandoned_spells();
  const bool is_new = !since;
  if (!since) since = runtime::detail::storable_now(*clock_);
  const Spell fresh{.since = *since, .watched_until = clock_->now()};
  auto& spell = spells_.try_emplace(owner, fresh).first->second;
  // With another start, another leader has seen the spell end.
  if (is_new || spell.since != fresh.since) spell = fresh;
  if (asked > spell.watched_until) {
    spell.watched += std::min(asked - spell.watched_until, longest_gap_);
    spell.watched_until = asked;
  }
  return cloud_.time_to_settle({.unsettled_attempt = clock_->wall_now() - spell.watched});
}

void Vigil::end_spell(const std::string& owner, std::optional<WallTime>& since) {
  since.reset();
  spells_.erase(owner);
}

// A spell outlasts its last denial, since the write that acts on it may fail.
void Vigil::forget_abandoned_spells() {
  constexpr Duration kept_for = std::chrono::days(1);
  const auto now = clock_->now();
  if (now < next_sweep_) return;
  next_sweep_ = now + kept_for;
  std::erase_if(spells_,
                [&](const auto& entry) { return now - entry.second.watched_until > kept_for; });
}

}  // namespace davit::machine
