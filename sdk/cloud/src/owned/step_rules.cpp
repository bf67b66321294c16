#include <algorithm>

#include "rules.hpp"

namespace davit::owned {
namespace {

using enum Entry::State;

Progress wait_of(Progress::State state, std::string_view why, Duration left, const Times& times) {
  // An end, unlike a count-down, does not change a status at each look.
  const auto end = times.wall_now + left - (times.now - times.asked);
  return {.state = state,
          .message = fmt::format("{}; waiting until {}", why, format_timestamp(end)),
          .time_left = left};
}

Progress await_outcome(Duration left, const Times& times) {
  return wait_of(Progress::State::settling, "the outcome of an earlier request is not yet known",
                 left, times);
}

std::optional<Progress> refuse_unmarked(const Record& record, const Facts& facts) {
  if (facts.unmarked.empty()) return std::nullopt;
  const auto& part = facts.unmarked.front();
  return Progress{
      .state = Progress::State::not_owned,
      .message = fmt::format("{} {} does not bear the owner mark {}/{}, so it is left "
                             "alone; restore the mark, or delete it yourself",
                             part.kind, part.id, record.mark.cluster, record.mark.owner)};
}

/// References are resolved before anything is made, and a typo should be quick to delete.
bool made_nothing(const Step& step, Code code) {
  return code == Code::invalid_argument || code == Code::ambiguous || code == Code::not_found ||
         code == Code::unsupported || (code == Code::quota_exceeded && step.makes.size() == 1);
}

/// Of all the requests that are still recorded for what `step` makes.
std::optional<WallTime> first_attempt(const Record& record, const Step& step) {
  std::optional<WallTime> first;
  for (const auto& entry : record.parts) {
    const auto fits = [&](const Slot& slot) { return entry.fits(slot.kind, slot.name); };
    if (!entry.attempts || entry.state == removed || std::ranges::none_of(step.makes, fits))
      continue;
    first = std::min(first.value_or(WallTime::max()), entry.attempts->first);
  }
  return first;
}

void note_made(Record& record, const Slot& slot, const Part& part) {
  auto* entry = &entry_for(record, slot);
  if (entry->is_kept()) {
    if (part.id.empty() ? entry->handle == part.handle : entry->id == part.id) return;
    // The cloud no longer shows the recorded one, and has made another.
    entry->state = duplicate;
    const auto attempts = std::exchange(entry->attempts, std::nullopt);
    entry = &entry_for(record, slot);
    entry->attempts = attempts;
  }
  entry->handle = part.handle;
  if (part.id.empty()) return;
  fill(*entry, part, created);
  std::erase_if(record.parts,
                [&](const Entry& one) { return one.id == part.id && !one.is_kept(); });
}

/// A duplicate that is attached may be the one in use, unless the kept part is attached there too.
bool may_be_in_use(const Part& part, const Record& record, const Facts& facts) {
  const auto* kept = record.find(part.kind, part.name);
  return !part.attached_to.empty() && std::ranges::none_of(facts.ours, [&](const Part& other) {
    return kept != nullptr && other.id == kept->id && other.attached_to == part.attached_to &&
           facts.kind(part.kind).single;
  });
}

/// A mark that is used again and again must not make its record, or its timers, grow for ever.
void forget_oldest(Record& record, Timers& timers) {
  constexpr std::ptrdiff_t most = 16;
  while (std::ranges::count(record.parts, removed, &Entry::state) > most) {
    const auto oldest = std::ranges::find(record.parts, removed, &Entry::state);
    timers.deleted.erase(oldest->id);
    timers.absences.erase(oldest->id);
    record.parts.erase(oldest);
  }
  // An attempt whose timer is dropped only waits anew, should a stale record still name it.
  if (std::ssize(timers.attempts) > most) timers.attempts.clear();
}

}  // namespace

std::vector<Part> duplicates_to_remove(Record& record, const Facts& facts) {
  // Until then a process with fresher facts may have recorded another of them.
  if (std::ranges::any_of(record.parts, &Entry::is_unsettled)) return {};
  auto parts = facts.ours;
  std::erase_if(parts, [&](const Part& part) {
    const auto* entry = entry_with_id(record, part.id);
    return (facts.kind(part.kind).dependent ? entry->state != duplicate : entry->is_kept()) ||
           part.deleting || may_be_in_use(part, record, facts);
  });
  return parts;
}

std::vector<Part> unwanted_to_remove(Record& record, const Facts& facts, const Driver& driver) {
  for (auto& entry : record.parts) {
    if (entry.state == lost && driver.is_unwanted(entry)) entry.state = removed;
  }
  auto parts = facts.ours;
  std::erase_if(parts, [&](const Part& part) {
    const auto* entry = entry_with_id(record, part.id);
    if (entry == nullptr || !driver.is_unwanted(*entry)) return true;
    // A duplicate on a kept part is spared in case it is the one in use, but now none is wanted.
    const auto* holder = entry_with_id(record, part.attached_to);
    const bool on_kept_part = !part.attached_to.empty() && holder != nullptr && holder->is_kept();
    return !entry->is_kept() && (entry->state != duplicate || !on_kept_part);
  });
  return parts;
}

bool may_have_duplicates(const Record& record, Timers& timers, const Facts& facts,
                         const Times& times) {
  return std::ranges::any_of(record.parts, [&](const Entry& entry) {
    const auto part = std::ranges::find(facts.ours, entry.id, &Part::id);
    if (entry.state == duplicate) {
      return part == facts.ours.end() || !may_be_in_use(*part, record, facts);
    }
    return needs_search(record, entry) && entry.attempts &&
           timers.time_to_settle(entry.attempts->last, times) > Duration::zero();
  });
}

std::optional<Progress> obstacle_to_ensure(const Record& record, const Timers& timers,
                                           const Facts& facts, bool replaces_lost,
                                           const Times& times) {
  if (auto refusal = refuse_unmarked(record, facts)) return refusal;
  for (const auto& entry : record.parts) {
    const auto answer = facts.not_found.find(entry.id);
    if (answer == facts.not_found.end() || !entry.is_kept()) continue;
    const auto subject = fmt::format("{} {}", entry.kind, entry.id);
    if (entry.state == lost) {
      if (replaces_lost) continue;
      const auto& reason = answer->second;
      return Progress{
          .state = Progress::State::lost,
          .message = subject + (reason.empty() ? " no longer exists, and is not replaced"
                                               : " has ended, and is not replaced: " + reason)};
    }
    const auto left = times.settle_time - timers.absent_for(entry.id);
    if (entry.state == created && left > Duration::zero()) {
      return Progress{.message = subject + " is not listed yet"};
    }
    return Progress{.state = Progress::State::missing,
                    .message = fmt::format(
                        "the cloud cannot find {}; it counts as lost if that lasts, and is {}",
                        subject, replaces_lost ? "then made again" : "not replaced"),
                    .time_left = entry.state == created ? left + times.settle_time : left};
  }
  return std::nullopt;
}

Result<std::optional<Progress>> obstacle_to_step(const Record& record, Timers& timers,
                                                 const Facts& facts, const Step& step,
                                                 const Times& times) {
  if (step.makes.empty()) return std::nullopt;
  const auto& [kind, name] = step.makes.front();
  const Entry wanted{kind, facts.kind(kind).single ? "" : name};
  const auto* kept = record.find(kind, wanted.name);
  if (kept != nullptr && kept->state != lost && step.atomic) {
    return Progress{.message = fmt::format("{} {} is not listed yet", kind, kept->id)};
  }
  for (const auto& entry : record.parts) {
    if (entry.kind != kind) continue;
    if (entry.is_unsettled() && !facts.shows(entry)) {
      return await_outcome(timers.time_to_settle(record, times), times);
    }
    // A provider would take it for the result of this request.
    if (entry.state == removed && facts.shows(entry) && entry.fits(kind, wanted.name)) {
      return Progress{.message = fmt::format("{} {} is being deleted", kind, entry.id)};
    }
  }
  // A provider looks for what it has made before, and would make a hidden part again.
  for (const auto& entry : record.parts) {
    const auto fits = [&](const auto& other) { return entry.fits(other.kind, other.name); };
    if (entry.attempts && (entry.is_kept() || entry.is_unsettled()) &&
        facts.kind(entry.kind).dependent && std::ranges::any_of(step.makes, fits) &&
        std::ranges::none_of(facts.ours, fits) &&
        timers.time_to_settle(entry.attempts->last, times) > Duration::zero()) {
      return Progress{.message = fmt::format("{} '{}' is not listed yet", entry.kind, entry.name)};
    }
  }
  const auto copy = std::ranges::find_if(
      facts.spared, [&](const Part& part) { return wanted.fits(part.kind, part.name); });
  if (copy == facts.spared.end()) return std::nullopt;
  return fail(Code::already_exists,
              "{} {}, named '{}', bears the owner mark and is not known to be ours; remove its "
              "mark, or delete it",
              kind, copy->id, copy->name);
}

Record before_step(Record record, Timers& timers, const Facts& facts, const Step& step,
                   const Times& times) {
  if (step.makes.empty()) return record;
  const auto& [kind, name] = step.makes.front();
  // The one part of its kind may come back under another name.
  const std::string replaced = facts.kind(kind).single ? "" : name;
  for (auto& entry : record.parts) {
    if (entry.state == lost && entry.fits(kind, replaced)) entry.state = removed;
  }
  const auto first = std::min(first_attempt(record, step).value_or(times.wall_now), times.wall_now);
  for (const auto& slot : step.makes) {
    auto& attempts = entry_for(record, slot).attempts;
    attempts = {.first = first,
                .last = times.wall_now,
                .unsettled = true,
                .doubted = attempts && (attempts->doubted || attempts->unsettled)};
  }
  forget_oldest(record, timers);
  timers.attempts[times.wall_now] = times.now;
  return record;
}

Record after_step(Record record, const Record& before, Timers& timers, const Step& step,
                  const Result<Step::Reply>& reply, const Times& times) {
  if (step.makes.empty()) return record;
  if (!reply && made_nothing(step, reply.error().code)) return before;
  const bool unknown = !reply && may_have_taken_effect(reply.error().code);
  const bool pending = reply && std::holds_alternative<Pending>(*reply);
  // What shows may then be of an earlier request that was resent, and this one may yet land.
  const bool follows_another = unknown && first_attempt(before, step);
  for (const auto& slot : step.makes) {
    auto& entry = entry_for(record, slot);
    if (!entry.attempts) continue;
    // Each `Pending` of such a step may have made a part that the next request did not see.
    const bool repeated = entry.state == expected && entry.attempts->first < entry.attempts->last;
    if (follows_another || (pending && !step.atomic && repeated)) entry.attempts->doubted = true;
    entry.attempts->last = times.wall_now;  // The request may have left late in the call.
    // `Pending` says that the other parts are being made, and a search has yet to show them.
    const bool awaited = pending && entry.state == expected && &slot != &step.makes.front();
    entry.attempts->unsettled = unknown || awaited;
  }
  timers.attempts[times.wall_now] = times.now;
  const auto& main = step.makes.front();
  if (const auto* part = reply ? std::get_if<Part>(&*reply) : nullptr) {
    note_made(record, main, *part);
  } else if (!unknown && step.atomic) {
    std::erase_if(record.parts, [&](const Entry& entry) {
      return entry.state == expected && entry.fits(main.kind, main.name) && entry.attempts &&
             !entry.attempts->doubted;
    });
  }
  return record;
}

std::optional<Duration> time_to_retry(const Progress& progress, Goal goal, bool unsure,
                                      const Record& record, Timers& timers, const Times& times) {
  using enum Progress::State;
  const auto state = progress.state;
  if (progress.retry_after) return progress.retry_after;
  if (state == in_progress || state == settling || unsure) return times.poll_period;
  if (state == missing || (state == not_owned && goal == Goal::removed)) {
    return times.missing_period;
  }
  if (std::ranges::none_of(record.parts, &Entry::is_unsettled)) return std::nullopt;
  return std::max(timers.time_to_settle(record, times), times.poll_period);
}

std::variant<Progress, std::vector<Part>> decide_removal(Record& record, Timers& timers,
                                                         const Facts& facts, const Times& times) {
  if (auto refusal = refuse_unmarked(record, facts)) return *std::move(refusal);
  // A cloud detaches a part before it deletes it with its parent.
  const bool parent_gone = facts.ours.empty() || facts.kind(facts.ours.front().kind).dependent;
  for (const auto& part : facts.ours) {
    // It has outlived its parent after all, and needs a request of its own.
    if (parent_gone && part.goes_with_parent && part.attached_to.empty() &&
        !timers.deleted.contains(part.id)) {
      entry_with_id(record, part.id)->state = present;
    }
    if (part.deleting) note_removed(record, facts, part.id);
  }
  bool may_land = false;
  for (auto& entry : record.parts) {
    const auto answer = facts.not_found.find(entry.id);
    const bool absent = answer != facts.not_found.end();
    // A cloud that shows the other parts, or says why this one ended, is not hiding it.
    if (absent && (!answer->second.empty() || (entry.state == lost && !facts.ours.empty()))) {
      entry.state = removed;
    }
    if (facts.kind(entry.kind).dependent) continue;
    may_land =
        may_land || (entry.state == expected && entry.is_unsettled()) ||
        (entry.state == created && absent && timers.absent_for(entry.id) < times.settle_time);
  }

  if (!facts.ours.empty()) {
    record.empty_since.reset();
    const auto& kind = facts.kind(facts.ours.front().kind);
    if (kind.dependent && may_land) {
      return Progress{.message =
                          fmt::format("what the {} was made for is not listed yet", kind.name)};
    }
    auto parts = facts.ours;
    std::erase_if(parts, [&](const Part& part) { return part.kind != kind.name; });
    return parts;
  }

  // Lists lag, and a cloud can answer not-found for what it holds. So an empty search is believed
  // at once only if the cloud has accepted the deletion of every part.
  const auto to_settle = timers.time_to_settle(record, times);
  const auto open =
      std::ranges::find_if(record.parts, [](auto& one) { return one.state != removed; });
  if (open != record.parts.end()) {
    const auto left = times.settle_time - timers.note_not_found("", record.empty_since, times);
    if (left > Duration::zero()) {
      return wait_of(Progress::State::settling,
                     fmt::format("the cloud shows nothing with the owner mark, but has not been "
                                 "seen to delete every {} that may bear it",
                                 open->kind),
                     std::max(left, to_settle), times);
    }
  }
  if (to_settle > Duration::zero()) return await_outcome(to_settle, times);
  return Progress{.state = Progress::State::done, .message = "nothing is left"};
}

void note_removed(Record& record, const Facts& facts, const std::string& id) {
  for (const auto& part : facts.ours) {
    if (part.id == id || (part.goes_with_parent && part.attached_to == id)) {
      entry_with_id(record, part.id)->state = removed;
    }
  }
}

Duration time_to_sweep(const Record& record, Duration settle_time) {
  Duration time{};
  for (const auto& entry : record.parts) {
    if (entry.state != removed || (entry.attempts && entry.attempts->doubted))
      return Duration::max();
    if (entry.attempts) time = settle_time;  // Its request may have been resent.
  }
  return time;
}

Record finished(Record record) {
  std::erase_if(record.parts, [](const Entry& entry) { return entry.state == expected; });
  for (auto& entry : record.parts) {
    entry.state = removed;
    entry.attempts.reset();
  }
  record.empty_since.reset();
  return record;
}

}  // namespace davit::owned
