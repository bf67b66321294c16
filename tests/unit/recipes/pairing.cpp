#include "pairing.hpp"

#include <array>

#include <gtest/gtest.h>

#include <davit/core/environment.hpp>
#include <davit/core/sync.hpp>
#include <davit/core/text.hpp>

namespace davit::testing::pairing {
namespace {

using enum Mishap;

constexpr std::array mishap_names{
    "crash_before",       "crash_after", "refusal", "lost_request", "lost_reply",
    "late_effect",        "resend",      "hang",    "throttle",     "not_found_once",
    "not_found_for_long", "lists_empty", "lag"};

bool is_crash(Mishap mishap) { return mishap == crash_before || mishap == crash_after; }

/// A read has no effect, so whether a mishap comes before it or after is all one.
bool can_befall(Mishap mishap, Effect effect) {
  if (effect == Effect::save) return mishap <= lost_reply;
  const bool needs_effect =
      mishap == crash_after || mishap == lost_reply || mishap == late_effect || mishap == resend;
  return effect == Effect::change || !needs_effect;
}

Task<void> never_answer() {
  const Signal never;
  co_return co_await never.wait();
}

/// A server refuses with a reply.
Task<http::Response> as_status(Task<http::Response> exchange) {
  const auto reply = co_await std::move(exchange);
  if (reply) co_return reply;
  if (reply.error().code == Code::permission_denied) co_return http::Response{.status = 403};
  const auto wait = reply.error().retry_after;
  if (!wait) co_return reply;
  http::Response busy{.status = 429};
  busy.headers.set("Retry-After", std::to_string(*wait / std::chrono::seconds(1)));
  co_return busy;
}

class TroubledTransport final : public http::Transport {
 public:
  TroubledTransport(Run& run, std::stop_token process, std::shared_ptr<http::Transport> inner,
                    bool only_saves)
      : run_(&run),
        process_(std::move(process)),
        inner_(std::move(inner)),
        only_saves_(only_saves) {}

  Task<http::Response> send(http::Request request) override {
    const auto path = request.url.substr(0, request.url.find('?'));
    // A login or an Event changes nothing that a story is about.
    const bool reads =
        request.method == "GET" || path.ends_with("/tokens") || path.contains("/events");
    if (reads && only_saves_) return inner_->send(std::move(request));
    const auto writing = only_saves_ ? Effect::save : Effect::change;
    return as_status(run_->pass<http::Response>(
        process_, {reads ? Effect::read : writing, request.method + " " + path},
        [inner = inner_, request] { return inner->send(request); }));
  }

  Task<http::StreamedResponse> open(http::Request request) override {
    return inner_->open(std::move(request));
  }

 private:
  Run* run_;
  std::stop_token process_;
  std::shared_ptr<http::Transport> inner_;
  bool only_saves_;
};

/// Gives the calls that were made.
std::vector<OutsideCall> try_plan(const Story& story, const std::vector<PlannedMishap>& plan,
                                  const CloudOptions& options) {
  Run run(plan, options);
  auto wrong = story(run);
  if (wrong.empty()) return run.calls();
  for (std::size_t number = 0; number < run.calls().size(); ++number) {
    wrong += "\n" + run.calls()[number].name;
    for (const auto& [what, call] : plan) {
      if (call == number) wrong += "  <- " + name_of(what);
    }
  }
  ADD_FAILURE() << wrong;
  return {};
}

/// The faults that can follow a crash, or the crashes that can follow a fault.
std::vector<PlannedMishap> partners_of(PlannedMishap first, const std::vector<OutsideCall>& calls) {
  std::vector<PlannedMishap> partners;
  for (auto call = first.call; call < calls.size(); ++call) {
    for (const auto what : all_mishaps()) {
      if (is_crash(first.what) == is_crash(what) || !can_befall(what, calls[call].effect)) continue;
      if (call > first.call || what == crash_after) partners.push_back({what, call});
    }
  }
  return partners;
}

}  // namespace

Run::Run(std::vector<PlannedMishap> plan, CloudOptions options)
    : context(sim.context()), options(options), plan_(std::move(plan)) {
  context.log = make_null_logger();
  context.metrics = std::make_shared<Metrics>();
}

std::stop_token Run::start_process() {
  process_ = std::stop_source();
  return process_.get_token();
}

std::pair<std::optional<Mishap>, std::optional<Mishap>> Run::count(OutsideCall call) {
  std::pair<std::optional<Mishap>, std::optional<Mishap>> due;
  if (!counting_) return due;
  for (const auto& [what, number] : plan_) {
    if (number == calls_.size()) (is_crash(what) ? due.first : due.second) = what;
  }
  calls_.push_back(std::move(call));
  return due;
}

Task<void> Run::strike(std::stop_token process, OutsideCall call, std::function<Task<void>()> send,
                       std::function<Task<void>()> send_unheard) {
  if (process.stop_requested()) co_return co_await never_answer();
  const auto [crash, fault] = count(std::move(call));
  Result<void> result;
  if (crash != crash_before && (!crash || fault != hang)) {
    result = co_await suffer(fault, send, send_unheard);
  }
  if (!crash) co_return result;
  process_.request_stop();
  co_return co_await never_answer();
}

Task<void> Run::suffer(std::optional<Mishap> fault, const std::function<Task<void>()>& send,
                       const std::function<Task<void>()>& send_unheard) {
  if (!fault) co_return co_await send();
  if (fault == hang) co_return co_await never_answer();
  if (fault == refusal) co_return fail(Code::permission_denied, "refused");
  if (fault == throttle) co_return fail({Code::throttled, "slow down", options.settle_time * 2});
  if (fault == late_effect) late_call_ = spawn(context.executor, land_late(send_unheard));
  if (fault == lost_reply || fault == resend) DAVIT_CO_CHECK(co_await send_unheard());
  if (fault < resend) co_return fail(Code::unavailable, "the connection was lost");

  switch_fault(*fault, true);
  const auto end = [this, fault] { switch_fault(*fault, false); };
  const bool once = fault == resend || fault == not_found_once;
  if (!once && fault != lag) {
    end_of_fault_ = context.clock->call_at(context.clock->after(long_time()), end);
  }
  const auto result = co_await send();
  if (once) end();
  co_return result;
}

Task<void> Run::land_late(std::function<Task<void>()> send) {
  DAVIT_CO_CHECK(co_await context.clock->sleep_for(long_time()));
  switch_fault(resend, true);
  DAVIT_CO_CHECK(co_await send());
  switch_fault(resend, false);
  co_return ok();
}

Result<void> Run::save(const std::function<void()>& write) {
  if (process_.stop_requested()) return fail(Code::cancelled, "crashed");
  const auto [crash, fault] = count({Effect::save, "save"});
  if (crash != crash_before && (!fault || fault == lost_reply)) write();
  if (crash) process_.request_stop();
  if (fault == refusal) return fail(Code::internal, "the disk is full");
  if (crash || fault) return fail(Code::unavailable, "the store did not answer");
  return ok();
}

std::shared_ptr<http::Transport> Run::wrap(std::stop_token process,
                                           std::shared_ptr<http::Transport> inner,
                                           bool only_saves) {
  return std::make_shared<TroubledTransport>(*this, std::move(process), std::move(inner),
                                             only_saves);
}

namespace {

/// Says yes the first time and then each `stride`th, unless DAVIT_PAIRINGS gives another.
auto sample_of(int stride) {
  const auto given = Environment::of_process().get("DAVIT_PAIRINGS");
  stride = given == "all" ? 1 : std::max(text::parse_number<int>(given).value_or(stride), 1);
  return [stride, asked = 0]() mutable { return asked++ % stride == 0; };
}

}  // namespace

int try_each_mishap(const Story& story, const CloudOptions& options) {
  int runs = 0;
  auto take = sample_of(11);
  const auto calls = try_plan(story, {}, options);
  for (std::size_t call = 0; call < calls.size() && !::testing::Test::HasFailure(); ++call) {
    for (const auto mishap : all_mishaps()) {
      if (!can_befall(mishap, calls[call].effect) || !take()) continue;
      try_plan(story, {{mishap, call}}, options);
      ++runs;
    }
  }
  return runs;
}

// The first mishap changes which calls follow, so the places for the second come from its run.
int try_each_pairing(const Story& story, Mishap first, int stride) {
  int runs = 0;
  auto take_first = sample_of(stride);
  auto take_second = sample_of(stride);
  const auto plain = try_plan(story, {}, quick_options);
  for (std::size_t start = 0; start < plain.size() && !::testing::Test::HasFailure(); ++start) {
    if (!can_befall(first, plain[start].effect) || !take_first()) continue;
    const auto calls = try_plan(story, {{first, start}}, quick_options);
    ++runs;
    for (const auto& second : partners_of({first, start}, calls)) {
      if (!take_second()) continue;
      try_plan(story, {{first, start}, second}, quick_options);
      ++runs;
      if (::testing::Test::HasFailure()) break;
    }
  }
  ::testing::Test::RecordProperty("runs", runs);
  return runs;
}

std::vector<Mishap> all_mishaps() {
  std::vector<Mishap> all;
  while (all.size() < mishap_names.size()) all.push_back(static_cast<Mishap>(all.size()));
  return all;
}

std::string name_of(Mishap mishap) { return mishap_names.at(std::to_underlying(mishap)); }

}  // namespace davit::testing::pairing
