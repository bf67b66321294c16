#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "rules.hpp"

namespace davit::owned {
namespace {

using enum Entry::State;

/// Of several parts that fit one entry, the first in this order is kept.
auto duplicate_keep_order(const Part& part) {
  return std::tuple(part.deleting, part.created.value_or(WallTime::max()), part.id);
}

/// Such a part differs from a copy only in when it first shows. What has no name, such as an
/// address, is not copied.
bool is_undated(const Part& part) { return !part.created && !part.name.empty(); }

bool is_disowned(const Part& part) { return part.evidence >= Part::Evidence::not_ours; }

/// Whether the outcome of each request for the entry is known.
bool is_answered(const Entry& entry) {
  return entry.state != expected && entry.attempts && !entry.attempts->unsettled &&
         !entry.attempts->doubted;
}

/// Whether the entry's requests can have made `part`, to judge by its time.
bool is_in_time(const Entry& entry, const Part& part, const Times& times) {
  if (!entry.attempts) return false;
  const auto earliest = entry.attempts->first - times.settle_time;
  const auto latest = entry.attempts->last + 2 * times.settle_time;
  if (!part.created) return !is_undated(part) || !is_answered(entry) || times.wall_now <= latest;
  if (*part.created >= earliest && *part.created <= latest) return true;
  // This holds however far the cloud's clock is from ours.
  return entry.created &&
         std::chrono::abs(*part.created - *entry.created) <= latest - entry.attempts->first;
}

/// Once the one part of a request that was answered has been listed, a younger one is a copy.
bool may_be_copy_of(const Entry& entry, const Part& part) {
  return is_answered(entry) && entry.state != created && entry.created &&
         part.created >= entry.created;
}

/// Whether it was made with the entry's part, and holds a recorded dependent. A resent request does
/// that, and the cloud's whole seconds may not tell which of the two is the younger. An address
/// proves nothing: no create attaches one, and users move it to a copy.
bool is_twin(const Entry& entry, const Part& part, Record& record, const std::vector<Part>& parts,
             const Facts& facts, const Times& times) {
  return entry.created && part.created &&
         std::chrono::abs(*part.created - *entry.created) <= times.settle_time &&
         std::ranges::any_of(parts, [&](const Part& held) {
           return held.attached_to == part.id && facts.kind(held.kind).dependent &&
                  entry_with_id(record, held.id) != nullptr;
         });
}

/// Records `part` in `vacancy`, or else beside the others.
void claim(Record& record, Entry* vacancy, const Part& part, const Kind& kind) {
  const bool second = !kind.dependent && record.find(part.kind, kind.single ? "" : part.name);
  if (vacancy == nullptr) vacancy = &record.parts.emplace_back(part.kind, part.name);
  fill(*vacancy, part, second ? duplicate : created);
}

template <class Predicate>
Entry* find_entry(Record& record, Predicate predicate) {
  const auto found = std::ranges::find_if(record.parts, predicate);
  return found != record.parts.end() ? &*found : nullptr;
}

bool has_main_part(const Record& record, const Facts& facts) {
  return std::ranges::any_of(record.parts, [&](const Entry& entry) {
    return !entry.id.empty() && !facts.kind(entry.kind).dependent;
  });
}

/// Some clouds use an id again, as when it is the name. So what we have asked for since may have
/// the id of a part that we removed.
void forget_reused_id(Record& record, const Part& part) {
  const bool asked_for = find_entry(record, [&](const Entry& entry) {
    return entry.state == expected && entry.attempts && entry.kind == part.kind;
  });
  if (!asked_for || part.deleting) return;
  std::erase_if(record.parts, [&](const Entry& entry) {
    return entry.state == removed && entry.id == part.id &&
           (!part.created || json::storable(*part.created) != entry.created);
  });
}

/// A mark alone proves nothing, since users' tools copy it. So an instance that is renamed before
/// its id is recorded is spared, with its unrecorded parts, unless the driver can prove it ours.
void claim_parts(Record& record, const std::vector<Part>& parts, const Facts& facts,
                 const Times& times) {
  // Names come first, so that a part with weaker evidence takes no other's place.
  for (const auto& part : parts) {
    forget_reused_id(record, part);
    if (entry_with_id(record, part.id) || is_disowned(part)) continue;
    auto* vacancy = find_entry(record, [&](const Entry& entry) {
      return entry.state == expected && entry.fits(part.kind, part.name) &&
             (entry.handle.empty() || entry.handle == part.handle);
    });
    if (vacancy != nullptr) claim(record, vacancy, part, facts.kind(part.kind));
  }
  // Until there is something to attach them to, each request may make its dependents anew.
  const bool attachable = has_main_part(record, facts);
  for (const auto& part : parts) {
    if (entry_with_id(record, part.id) || part.evidence == Part::Evidence::copy) continue;
    const auto& kind = facts.kind(part.kind);
    const bool proven = part.evidence == Part::Evidence::ours;
    const auto made_it = [&](const Entry& entry) {
      // An attempt by a clock that was ahead seems later than it was, but no copy is the older.
      const bool older = !kind.dependent && entry.attempts && entry.attempts->doubted &&
                         entry.is_kept() && part.created && part.created < entry.created;
      if (!entry.fits(part.kind, part.name)) return false;
      return is_twin(entry, part, record, parts, facts, times) ||
             ((older || is_in_time(entry, part, times)) &&
              !(attachable && may_be_copy_of(entry, part)));
    };
    // It may have been renamed before it was ever seen.
    const bool renamed = proven && !record.find(part.kind, part.name);
    auto* vacancy = find_entry(record, [&](const Entry& entry) {
      return entry.state == expected && entry.kind == part.kind &&
             (renamed || (kind.single && made_it(entry)));
    });
    if (vacancy != nullptr || proven || find_entry(record, made_it)) {
      claim(record, vacancy, part, kind);
    }
  }
}

/// A record that a restore has set back knows nothing of what was made since. A listed part of
/// which it has no trace gives that away.
void expect_unrecorded(Record& record, const std::vector<Slot>& slots,
                       const std::vector<Part>& parts, const Facts& facts) {
  const auto has_trace = [&](const Slot& slot) {
    return find_entry(record, [&](const Entry& entry) { return entry.fits(slot.kind, slot.name); });
  };
  const auto is_unrecorded = [&](const Slot& slot) {
    const Entry wanted{slot.kind, slot.name};
    return !has_trace(slot) && std::ranges::any_of(parts, [&](const Part& part) {
      return wanted.fits(part.kind, part.name) && !is_disowned(part);
    });
  };
  if (!record.recovered && (std::ranges::all_of(parts, is_disowned) || !record.parts.empty()) &&
      std::ranges::none_of(slots, is_unrecorded)) {
    return;
  }
  // It may also come of a request that was resent, whose reply then told only half.
  for (auto& entry : record.parts) {
    if (entry.attempts) entry.attempts->doubted = true;
  }
  for (const auto& slot : slots) {
    // A namesake of a main part that was removed is a copy.
    if (facts.kind(slot.kind).dependent || !has_trace(slot)) entry_for(record, slot);
  }
  record.recovered = false;
}

void note_present(Entry& entry, Timers& timers, const Part& part, Depth depth) {
  if (!entry.created) fill(entry, part, entry.state);
  entry.absent_since.reset();
  timers.absences.erase(entry.id);
  const bool listed = part.listed && depth != Depth::lookup;
  if (entry.state == lost || (entry.state == created && listed)) entry.state = present;
  if (entry.state == duplicate && part.deleting) entry.state = removed;
}

/// A request may have been resent, and lists may have hidden what else it made until now. While
/// the main part is missing, more requests follow, and only the first ties our clock to the
/// cloud's.
void drop_spent_attempts(Record& record, Timers& timers, const Facts& facts, const Times& times) {
  if (!has_main_part(record, facts)) return;
  for (const auto& part : facts.ours) {
    auto& attempts = entry_with_id(record, part.id)->attempts;
    if (part.listed && attempts && !attempts->unsettled &&
        (!attempts->doubted || is_undated(part)) &&
        timers.time_to_settle(attempts->last, times) <= Duration::zero()) {
      attempts.reset();
    }
  }
}

void note_not_found(Entry& entry, Timers& timers, std::string_view reason, const Times& times) {
  if (!entry.is_kept() || entry.state == lost) return;
  // A new part may take the settle time to show at all. One whose end has a reason is not late.
  const auto limit = (entry.state == created ? 2 : 1) * times.settle_time;
  if (timers.note_not_found(entry.id, entry.absent_since, times) >= limit || !reason.empty()) {
    entry.state = lost;
  }
}

void note_settled(Record& record, Timers& timers, const std::vector<Part>& parts,
                  const Facts& facts, const Times& times) {
  const auto is_shown = [&](const Entry& entry) {
    return std::ranges::count(parts, entry.id, &Part::id) > 0;
  };
  // Otherwise no request is in doubt, and a dependent part only had to show.
  const bool in_doubt = find_entry(record, [&](const Entry& entry) {
    return entry.is_unsettled() && !facts.kind(entry.kind).dependent;
  });
  const auto settles = [&](const Entry& entry) {
    return entry.attempts && entry.attempts->unsettled &&
           (timers.time_to_settle(entry.attempts->last, times) <= Duration::zero() ||
            (!in_doubt && is_shown(entry)));
  };
  // If one part is unaccounted for, those that show may be of an earlier request.
  const bool doubted =
      find_entry(record, [&](const Entry& entry) { return settles(entry) && !is_shown(entry); });
  for (auto& entry : record.parts) {
    if (!entry.attempts || !settles(entry)) continue;
    entry.attempts->unsettled = false;
    entry.attempts->doubted = entry.attempts->doubted || doubted;
  }
}

/// A dependent is a duplicate once its namesake is the one in use. Those that merely bear their
/// parent's name may be several.
void note_spare_dependents(Record& record, const Timers& timers, const Facts& facts) {
  for (const auto& used : facts.ours) {
    const auto parent = std::ranges::find(facts.ours, used.attached_to, &Part::id);
    if (!facts.kind(used.kind).dependent || parent == facts.ours.end() ||
        parent->name == used.name || !entry_with_id(record, parent->id)->is_kept()) {
      continue;
    }
    for (const auto& part : facts.ours) {
      if (part.kind != used.kind || part.name != used.name || part.deleting ||
          timers.deleted.contains(part.id)) {
        continue;
      }
      const auto* holder = entry_with_id(record, part.attached_to);
      if (part.attached_to.empty() || (holder != nullptr && !holder->is_kept())) {
        entry_with_id(record, part.id)->state = duplicate;
      }
    }
  }
}

/// Each side may know of a request that the other does not.
std::optional<Attempts> attempts_of_both(const Entry& stored, const Entry& remembered) {
  if (!stored.attempts || !remembered.attempts) {
    return stored.attempts ? stored.attempts : remembered.attempts;
  }
  auto both = stored.attempts->unsettled ? *stored.attempts : *remembered.attempts;
  both.first = std::min(stored.attempts->first, remembered.attempts->first);
  both.doubted = stored.attempts->doubted || remembered.attempts->doubted;
  return both;
}

}  // namespace

Duration Timers::time_to_settle(WallTime attempt, const Times& times) {
  const auto known_since = attempts.try_emplace(attempt, times.now).first->second;
  return std::clamp(times.settle_time - (times.asked - known_since), {}, times.settle_time);
}

Duration Timers::time_to_settle(const Record& record, const Times& times) {
  Duration longest{};
  for (const auto& entry : record.parts) {
    if (!entry.attempts || !entry.attempts->unsettled) continue;
    longest = std::max(longest, time_to_settle(entry.attempts->last, times));
  }
  return longest;
}

Duration Timers::note_not_found(const std::string& id, std::optional<WallTime>& since,
                                const Times& times) {
  auto& [start, timer] = absences[id];
  if (since != start) timer = {};
  since = start = since.value_or(times.wall_now);
  timer.note_not_found(times.asked, times.now,
                       2 * std::max(times.poll_period, times.missing_period));
  return timer.watched();
}

Duration Timers::absent_for(const std::string& id) const {
  const auto found = absences.find(id);
  return found != absences.end() ? found->second.second.watched() : Duration::zero();
}

const Kind& Facts::kind(std::string_view name) const {
  const auto found = std::ranges::find(kinds, name, &Kind::name);
  if (found != kinds.end()) return *found;
  throw std::invalid_argument(fmt::format("the driver lists no kind '{}'", name));
}

bool Facts::shows(const Entry& entry) const {
  return std::ranges::count(ours, entry.id, &Part::id) > 0;
}

void fill(Entry& entry, const Part& part, Entry::State state) {
  entry.id = part.id;
  entry.handle = part.handle;
  entry.state = state;
  if (part.created) entry.created = json::storable(*part.created);
}

Entry* entry_with_id(Record& record, std::string_view id) {
  return find_entry(record, [&](const Entry& entry) { return entry.id == id; });
}

Entry& entry_for(Record& record, const Slot& slot) {
  auto* found = find_entry(record, [&](const Entry& entry) {
    return (entry.is_kept() || entry.state == expected) && entry.fits(slot.kind, slot.name);
  });
  return found != nullptr ? *found : record.parts.emplace_back(slot.kind, slot.name);
}

void merge(Record& record, const Record& remembered, Goal goal) {
  if (record.scope && record.scope != remembered.scope) return;
  record.scope = remembered.scope;
  for (const auto& known : remembered.parts) {
    auto* same = known.id.empty() ? nullptr : entry_with_id(record, known.id);
    if (same != nullptr) {
      if (goal == Goal::removed && known.state == removed) same->state = removed;
    } else if (known.is_kept() || (known.state == expected && known.is_unsettled())) {
      auto& entry = entry_for(record, {known.kind, known.name});
      if (entry.state != expected) continue;
      const auto attempts = attempts_of_both(entry, known);
      if (known.is_kept() || entry.handle.empty()) entry = known;
      entry.attempts = attempts;
    } else if (known.state != expected) {
      record.parts.push_back(known);
    }
  }
}

bool needs_search(const Record& record, const Entry& entry) {
  if (entry.state == created) return true;
  if (entry.state == expected) return entry.attempts && !entry.handle.empty();
  if (!entry.attempts && (entry.name.empty() || !entry.is_kept())) return false;
  int namesakes = 0;
  for (const auto& one : record.parts) {
    if (!one.is_kept() || one.name != entry.name) continue;
    if (one.kind != entry.kind)
      return false;  // Parts that bear their parent's name may be several.
    ++namesakes;
  }
  return namesakes > 1;
}

Depth depth_for(const Record& record, Timers& timers, Goal goal, const Driver& driver,
                const Times& times) {
  if (goal == Goal::removed) return Depth::removal;
  bool known = false;
  for (const auto& kind : driver.kinds()) {
    known = known || (!kind.dependent && record.find(kind.name) != nullptr);
    if (kind.single || kind.dependent) continue;
    // One of several named parts may be missing while the others are in order.
    for (const auto& slot : driver.expected()) {
      if (slot.kind == kind.name && !record.find(slot.kind, slot.name)) return Depth::search;
    }
  }
  const bool replaces_lost = driver.replaces_lost();
  const auto is_open = [&](const Entry& entry) {
    if (const auto& attempts = entry.attempts) {
      if (attempts->unsettled || attempts->doubted) return true;
      // One more search shows what a resent request has made.
      const bool made = entry.is_kept() || !entry.handle.empty();
      if (made && timers.time_to_settle(attempts->last, times) <= Duration::zero()) return true;
    }
    return needs_search(record, entry) || entry.state == duplicate ||
           (replaces_lost && entry.absent_since);
  };
  return known && std::ranges::none_of(record.parts, is_open) ? Depth::lookup : Depth::search;
}

Facts note_observation(Record& record, Timers& timers, const Driver& driver, Observation seen,
                       Depth depth, const Times& times) {
  Facts facts{.kinds = driver.kinds(), .not_found = std::move(seen.not_found)};
  auto& parts = seen.parts;
  std::erase_if(parts, [&](const Part& part) {
    auto* entry = part.marked ? nullptr : entry_with_id(record, part.id);
    if (entry != nullptr && entry->is_kept()) facts.unmarked.push_back(part);
    if (entry != nullptr && !entry->is_kept()) entry->state = removed;  // Someone took it over.
    return !part.marked || part.id.empty();
  });
  std::ranges::sort(parts, {}, duplicate_keep_order);
  parts.erase(std::ranges::unique(parts, {}, &Part::id).begin(), parts.end());
  if (depth != Depth::lookup) {
    expect_unrecorded(record, driver.expected(), parts, facts);
    claim_parts(record, parts, facts, times);
    note_settled(record, timers, parts, facts, times);
  } else {
    auto proven = parts;
    std::erase_if(proven, [](const Part& part) { return part.evidence != Part::Evidence::ours; });
    claim_parts(record, proven, facts, times);
  }
  for (auto& part : parts) {
    auto* entry = entry_with_id(record, part.id);
    if (entry != nullptr) note_present(*entry, timers, part, depth);
    facts.not_found.erase(part.id);
    (entry != nullptr ? facts.ours : facts.spared).push_back(std::move(part));
  }
  if (depth != Depth::lookup) drop_spent_attempts(record, timers, facts, times);
  for (const auto& [id, reason] : facts.not_found) {
    if (auto* entry = entry_with_id(record, id)) note_not_found(*entry, timers, reason, times);
  }
  for (auto& entry : record.parts) {
    if (depth != Depth::search || entry.state != duplicate || facts.shows(entry)) continue;
    const auto unseen = timers.note_not_found(entry.id, entry.absent_since, times);
    if (unseen >= times.settle_time) entry.state = removed;
  }
  note_spare_dependents(record, timers, facts);
  std::ranges::sort(facts.ours, {},
                    [&](const Part& part) { return std::pair(&facts.kind(part.kind), part.id); });
  return facts;
}

}  // namespace davit::owned
