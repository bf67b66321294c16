#include "node_rollout.hpp"

#include <algorithm>

#include "fields.hpp"

namespace davit::update {
namespace {

/// Notes the first thing that is wrong with a spec, and reads on.
class PolicyReader {
 public:
  NodeRollout::Spec read(json::View view) && {
    spec_.paused = view["paused"].as_bool().value_or(false);
    spec_.version = view["version"].text();
    if (!spec_.version.empty()) {
      if (const auto valid = check_version(spec_.version); !valid) {
        refuse("version", valid.error().message);
      }
    }
    read_count(view, "maxConcurrent", 1, spec_.max_concurrent);
    read_count(view, "maxFailures", 0, spec_.max_failures);
    read_windows(view["windows"]);

    constexpr std::chrono::seconds second(1);
    const auto timeouts = view["timeouts"];
    read_duration(timeouts["stage"], "timeouts.stage", second, spec_.timeouts.stage);
    read_duration(timeouts["drain"], "timeouts.drain", second, spec_.timeouts.drain);
    read_duration(timeouts["reboot"], "timeouts.reboot", second, spec_.timeouts.reboot);
    read_duration(timeouts["monitor"], "timeouts.monitor", second, spec_.timeouts.monitor);
    read_duration(timeouts["settle"], "timeouts.settle", second, spec_.timeouts.settle);
    read_duration(view["backoff"], "backoff", second, spec_.backoff);
    read_duration(view["loadBalancerWait"], "loadBalancerWait", Duration::zero(),
                  spec_.load_balancer_wait);
    return std::move(spec_);
  }

 private:
  void refuse(std::string_view field, std::string_view why) {
    if (spec_.invalid.empty()) spec_.invalid = fmt::format("spec.{}: {}", field, why);
  }

  void read_count(json::View view, std::string_view field, std::int64_t least,
                  std::int64_t& target) {
    if (!view[field].exists()) return;
    if (const auto count = view[field].as_int(); count && *count >= least) {
      target = *count;
    } else {
      refuse(field, fmt::format("expected a whole number of at least {}", least));
    }
  }

  void read_duration(json::View view, std::string_view field, Duration least, Duration& target) {
    constexpr std::chrono::days most(30);
    if (!view.exists()) return;
    if (const auto span = parse_duration(view.text()); span && *span >= least && *span <= most) {
      target = *span;
    } else {
      refuse(field, fmt::format("expected a duration from {} to 720h", format_duration(least)));
    }
  }

  void read_windows(json::View view) {
    if (view.exists() && !view.is_array()) refuse("windows", "expected a list");
    const auto items = view.items();
    for (std::size_t index = 0; index < items.size(); ++index) {
      if (const auto window = Window::from_json(items[index])) {
        spec_.windows.push_back(*window);
      } else {
        refuse(fmt::format("windows[{}]", index), window.error().message);
      }
    }
  }

  NodeRollout::Spec spec_;
};

Slot slot_from_json(json::View view) {
  return {.node = view["node"].text(),
          .shadow_uid = view["shadowUID"].text(),
          .attempt = view["attempt"].as_int().value_or(0),
          .state = parse_state(view["state"].text()).value_or(State::idle),
          .reboot_ordered = parse_timestamp(view["rebootOrdered"].text()),
          .ended = parse_timestamp(view["ended"].text()),
          .blocked = read_cause(view["blocked"])};
}

json::Object slot_to_json(const Slot& slot) {
  json::Object object;
  object["node"] = slot.node;
  object["shadowUID"] = slot.shadow_uid;
  object["attempt"] = slot.attempt;
  object["state"] = to_string(slot.state);
  put_whole_seconds(object, "rebootOrdered", slot.reboot_ordered);
  put_whole_seconds(object, "ended", slot.ended);
  put_cause(object, "blocked", slot.blocked);
  return object;
}

}  // namespace

const Slot* NodeRollout::slot_of(std::string_view node) const {
  const auto found = std::ranges::find(status.slots, node, &Slot::node);
  return found == status.slots.end() ? nullptr : &*found;
}

bool NodeRollout::halted() const {
  return spec.max_failures > 0 && status.failures >= spec.max_failures &&
         status.version == spec.version;
}

std::optional<Cause> NodeRollout::why_stopped(WallTime now) const {
  if (spec.paused) {
    const auto why = kube::value_of(metadata.annotations, paused_because_annotation);
    if (why.empty()) return make_cause("Paused", "the rollout is paused", now);
    return make_cause("Paused",
                      fmt::format("the rollout was created paused, because {}; apply your policy, "
                                  "and run 'davit updates resume'",
                                  why),
                      now);
  }
  if (!halted()) return std::nullopt;
  return make_cause(
      "Halted",
      fmt::format("failures have reached {}; 'davit updates resume' goes on", spec.max_failures),
      now);
}

std::optional<Cause> NodeRollout::why_closed(WallTime now) const {
  if (auto stopped = why_stopped(now)) return stopped;
  if (!spec.invalid.empty()) return make_cause("InvalidPolicy", spec.invalid, now);
  auto opens = spec.windows.empty() ? now : WallTime::max();
  for (const auto& window : spec.windows) opens = std::min(opens, window.next_open(now));
  if (opens == now) return std::nullopt;
  return make_cause("OutsideWindow", "the next window opens at " + format_timestamp(opens), now);
}

Result<NodeRollout> NodeRollout::from_json(json::View view) {
  NodeRollout rollout{.metadata = kube::ObjectMeta::from_json(view["metadata"]),
                      .spec = PolicyReader().read(view["spec"])};
  const auto held = view["status"];
  for (const auto& slot : held["slots"].items()) {
    rollout.status.slots.push_back(slot_from_json(slot));
  }
  rollout.status.failures = held["failures"].as_int().value_or(0);
  rollout.status.version = held["version"].text();
  rollout.status.blocked = read_cause(held["blocked"]);
  return rollout;
}

json::Object NodeRollout::to_json() const {
  json::Object policy;
  policy["paused"] = spec.paused;
  put(policy, "version", spec.version);

  json::Object held;
  auto& slots = held["slots"].emplace_array();
  for (const auto& slot : status.slots) slots.emplace_back(slot_to_json(slot));
  held["failures"] = status.failures;
  put(held, "version", status.version);
  put_cause(held, "blocked", status.blocked);

  json::Object object;
  object["metadata"] = metadata.to_json();
  object["spec"] = std::move(policy);
  object["status"] = std::move(held);
  return object;
}

}  // namespace davit::update
