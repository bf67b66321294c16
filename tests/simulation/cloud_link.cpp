#include "cloud_link.hpp"

#include <algorithm>

#include "cloud_checks.hpp"

namespace davit::simulation {
namespace {

using Effect = CloudRequest::Effect;

struct Delivery {
  std::shared_ptr<Link> link;
  CloudRequest request;
  std::function<Task<std::string>()> perform;
  /// It lands after the settle time.
  bool straggles = false;
  /// When it is sent again, if it is. Its sender never learns of that.
  std::optional<Duration> resent_after;
};

void hide_new_asset(World& world, const Asset& made, const Delivery& delivery) {
  const auto& id = made.id;
  if (delivery.straggles) world.hidden_too_long.insert(id);
  if (delivery.straggles || delivery.resent_after) world.made_out_of_turn.insert(id);
  for (const auto& one : world.assets()) {
    if (one.id == id || one.kind != made.kind || one.owner != made.owner) continue;
    if (one.name == made.name || made.kind == ResourceKind::floating_ip) {
      world.twins.insert({id, one.id});
      if (made.kind == ResourceKind::instance) check_second_instance(world, one.id, id);
    }
  }
  // Within one second, nothing tells the hidden one of two from a user's copy.
  if (delivery.resent_after && *delivery.resent_after < 1s) return;
  Duration time{};
  if (!delivery.resent_after && world.strikes(faults::long_absence)) {
    time = world.between(patience, 4 * patience);
    world.hidden_too_long.insert(id);
  } else if (world.strikes(faults::cloud_lag)) {
    time = world.between(1ms, patience / 3);
  } else {
    return;
  }
  world.shown_late.insert(id);
  world.faults_end = std::max(world.faults_end, world.now() + time);
  world.journal.note("cloud", "hides {} for {}", id, format_duration(time));
  world.cloud->hide(id, time);
}

Task<void> take_effect(const Delivery& delivery) {
  auto& world = *delivery.link->world;
  const auto effect = delivery.request.effect;
  std::set<std::string> earlier;
  if (effect == Effect::creates) {
    for (const auto& one : world.assets()) earlier.insert(one.id);
  }
  const bool denied = world.denial.covers(world.now()) && world.strikes(faults::false_absence);
  if (denied) world.cloud->deny(true);
  const auto outcome = co_await delivery.perform();
  if (denied) world.cloud->deny(false);
  if (effect != Effect::reads) world.cloud->note_change();
  world.journal.note(delivery.link->who, "cloud {}: {}", delivery.request.description,
                     outcome.value_or(""));
  if (effect != Effect::creates) co_return ok();
  for (const auto& one : world.assets()) {
    if (earlier.contains(one.id)) continue;
    world.journal.note("cloud", "has made {} {} '{}'", to_string(one.kind), one.id, one.name);
    world.made_at[one.id] = world.now();
    hide_new_asset(world, one, delivery);
  }
  co_return ok();
}

Task<void> take_effect_at(TimePoint when, Delivery delivery) {
  auto& world = *delivery.link->world;
  DAVIT_CO_CHECK(co_await world.clock().sleep_until(when));
  co_return co_await take_effect(delivery);
}

void land_later(const Delivery& delivery, TimePoint when) {
  auto& world = *delivery.link->world;
  world.faults_end = std::max(world.faults_end, when);
  world.requests.push_back(world.loop.start(take_effect_at(when, delivery)));
}

/// Moves the spell of denial to where it hides what a create has made, just as its caller comes to
/// believe an empty search. That can make a duplicate.
void aim_denial(World& world) {
  if (!world.aims_denial || world.now() >= world.denial.begins || world.chance(0.5)) return;
  world.denial.begins = world.now() + patience - 1s;
  world.denial.ends = world.denial.begins + world.between(2s, longest_denial);
}

/// Why the request is turned away or its sender left in doubt, if it is.
Result<void> intercept(Delivery& delivery) {
  auto& world = *delivery.link->world;
  const auto effect = delivery.request.effect;
  const auto now = world.now();
  if (world.throttling.covers(now)) {
    world.journal.fired(faults::long_throttling.name);
    return fail(Error{.code = Code::throttled,
                      .message = "injected",
                      .retry_after = world.throttling.ends - now});
  }
  if (world.strikes(faults::cloud_error)) return fail(Code::unavailable, "injected");
  if (world.strikes(faults::cloud_throttling)) {
    return fail(Error{.code = Code::throttled, .message = "injected", .retry_after = 1s});
  }
  if (effect == Effect::creates && world.strikes(faults::straggler)) {
    delivery.straggles = true;
    land_later(delivery, now + world.between(patience, patience * 3 / 2));
  } else if (effect != Effect::reads && world.strikes(faults::cloud_late_change)) {
    land_later(delivery, now + world.between(1ms, request_timeout / 2));
    if (effect == Effect::creates) aim_denial(world);
  } else {
    return ok();
  }
  return fail(Code::unavailable, "the gateway timed out");
}

Task<void> exchange(Delivery delivery) {
  auto& link = *delivery.link;
  auto& world = *link.world;
  const auto effect = delivery.request.effect;
  const bool changes = effect != Effect::reads;
  const auto arrival = world.now() + world.between(2ms, 60ms);
  if (const auto waited = co_await world.clock().sleep_until(arrival); !waited) {
    // What has left cannot be called back.
    if (changes) land_later(delivery, arrival);
    co_return waited;
  }
  if (world.strikes(faults::cloud_hang)) DAVIT_CO_CHECK(co_await world.clock().sleep_for(1h));
  DAVIT_CO_CHECK(intercept(delivery));

  if (changes && world.strikes(faults::resend)) delivery.resent_after = world.between(1ms, 2s);
  DAVIT_CO_CHECK(co_await take_effect(delivery));
  if (changes) link.risk_crash();
  if (delivery.resent_after) {
    DAVIT_CO_CHECK(co_await world.clock().sleep_for(*delivery.resent_after));
    DAVIT_CO_CHECK(co_await take_effect(delivery));
  }
  if (!changes || !world.strikes(faults::cloud_lost_reply)) co_return ok();
  if (effect == Effect::creates) aim_denial(world);
  co_return fail(Code::unavailable, "the reply was lost");
}

class CloudTransport final : public http::Transport {
 public:
  using Serve = std::function<http::Response(const http::Request&)>;

  CloudTransport(std::shared_ptr<Link> link, CloudRequest (*classify)(const http::Request&),
                 Serve serve)
      : link_(std::move(link)),
        classify_(classify),
        serve_(std::make_shared<Serve>(std::move(serve))) {}

  Task<http::Response> send(http::Request request) override {
    const auto call = std::make_shared<Call>(serve_, std::move(request));
    const std::function<Task<std::string>()> perform = [call] { return answer(*call); };
    const auto sent = co_await send_unreliably(link_, classify_(call->request), perform);
    if (sent) co_return std::move(call->response);
    if (const auto wait = sent.error().retry_after) {
      http::Response refusal{.status = 429};
      refusal.headers.set("Retry-After",
                          std::to_string(std::chrono::ceil<std::chrono::seconds>(*wait).count()));
      co_return refusal;
    }
    if (sent.error().code == Code::unavailable && link_->world->chance(0.5)) {
      co_return http::Response{.status = 504, .body = "<html>Gateway Timeout</html>"};
    }
    co_return fail(sent.error());
  }

 private:
  struct Call {
    std::shared_ptr<Serve> serve;
    http::Request request;
    http::Response response;
  };

  static Task<std::string> answer(Call& call) {
    call.response = (*call.serve)(call.request);
    const auto status = std::to_string(call.response.status);
    co_return call.response.status < 400 ? status : status + " " + call.response.body;
  }

  std::shared_ptr<Link> link_;
  CloudRequest (*classify_)(const http::Request&);
  std::shared_ptr<Serve> serve_;
};

}  // namespace

Task<void> send_unreliably(std::shared_ptr<Link> link, CloudRequest request,
                           std::function<Task<std::string>()> perform) {
  auto& world = *link->world;
  if (request.effect == Effect::deletes) {
    check_cloud_deletion(world, request.target);
    // A denial that begins after the last list answers the deletion itself.
    if (world.aims_denial && world.now() < world.denial.begins && world.chance(0.2)) {
      world.denial = {world.now(), world.now() + world.between(2s, longest_denial)};
    }
  } else if (!request.target.empty()) {
    check_attachment(world, request.target);
  }
  Delivery delivery{.link = link, .request = std::move(request), .perform = std::move(perform)};
  auto result = co_await exchange(std::move(delivery));
  if (!result && result.error().code == Code::cancelled) co_return result;
  link->risk_freeze();
  DAVIT_CO_CHECK(co_await link->await_reply(world.between(2ms, 60ms)));
  co_return result;
}

std::shared_ptr<http::Transport> make_cloud_transport(
    std::shared_ptr<Link> link, CloudRequest (*classify)(const http::Request&),
    std::function<http::Response(const http::Request&)> serve) {
  return std::make_shared<CloudTransport>(std::move(link), classify, std::move(serve));
}

}  // namespace davit::simulation
