#include <algorithm>
#include <stdexcept>

#include <davit/kube/resources.hpp>
#include <davit/testing/harness.hpp>

namespace davit::testing {
namespace {

runtime::Event event_from(json::View view) {
  const auto subject = view["involvedObject"];
  const bool warning = view["type"].text() == "Warning";
  return {.key = {.name = subject["name"].text(), .ns = subject["namespace"].text()},
          .uid = subject["uid"].text(),
          .type = warning ? runtime::EventType::warning : runtime::EventType::normal,
          .reason = view["reason"].text(),
          .message = view["message"].text()};
}

class OffsetClock final : public Clock {
 public:
  OffsetClock(std::shared_ptr<Clock> clock, Duration offset)
      : clock_(std::move(clock)), offset_(offset) {}

  [[nodiscard]] TimePoint now() const override { return clock_->now(); }
  [[nodiscard]] WallTime wall_now() const override { return clock_->wall_now() + offset_; }
  std::unique_ptr<Alarm> call_at(TimePoint when, std::function<void()> action) override {
    return clock_->call_at(when, std::move(action));
  }

 private:
  std::shared_ptr<Clock> clock_;
  Duration offset_;
};

}  // namespace

struct Harness::Process {
  Process(const kube::Client& client, std::shared_ptr<Provider> provider,
          const HarnessOptions& options)
      : cloud(client.context(), std::move(provider), options.cloud),
        manager(client, options.manager) {}

  Cloud cloud;
  runtime::Manager manager;
  std::optional<EventLoop::Background> running;
};

Harness::Harness(Setup setup, std::uint64_t seed)
    : Harness(std::move(setup), HarnessOptions{.seed = seed}) {}

Harness::Harness(Setup setup, HarnessOptions options)
    : simulation_(options.seed),
      options_(std::move(options)),
      server_(simulation_.context()),
      provider_(std::make_shared<fake::FakeProvider>(simulation_.context())),
      provider_in_use_(provider_),
      setup_(std::move(setup)) {
  for (const auto& resource : options_.resources) server_.install(resource);
  server_.collect_garbage(options_.collect_garbage);
}

Harness::~Harness() = default;

void Harness::use_provider(std::shared_ptr<Provider> provider) {
  provider_in_use_ = std::move(provider);
}

Harness::Process& Harness::process() {
  if (!process_) {
    auto context = simulation_.context();
    context.clock = std::make_shared<OffsetClock>(context.clock, options_.clock_offset);
    context.dry_run = options_.dry_run;
    const kube::Client client(
        context, options_.transport ? options_.transport : server_.transport("manager"),
        server_.client().server_url(), options_.client);
    process_ = std::make_unique<Process>(client, provider_in_use_, options_);
    if (setup_) setup_(process_->manager, process_->cloud);
  }
  return *process_;
}

runtime::Manager& Harness::manager() { return process().manager; }
Cloud Harness::cloud() { return process().cloud; }

void Harness::start() {
  auto& running = process().running;
  if (!running) running = simulation_.start(manager().run());
}

void Harness::run_for(Duration span) {
  start();
  simulation_.run_for(span);
}

void Harness::run_until_idle() {
  constexpr int most_seconds = 3600;
  const auto activity = [this] {
    return server_.calls().size() - server_.count({.verb = "watch"}) + provider_->calls().size();
  };
  Duration quiet{};
  for (int second = 0; second < most_seconds; ++second) {
    const auto before = activity();
    run_for(std::chrono::seconds(1));
    quiet = activity() == before ? quiet + std::chrono::seconds(1) : Duration::zero();
    // A slow cloud call makes no noise until it is answered.
    const bool answered = quiet > provider_->behaviour().latency;
    if (answered && manager().client().requests_in_progress() == 0) return;
  }
  throw std::runtime_error("the controllers are still busy after a simulated hour");
}

bool Harness::run_until(const std::function<bool()>& condition, Duration limit) {
  start();
  return simulation_.run_until(condition, limit);
}

Result<runtime::Requeue> Harness::step(runtime::Reconciler& reconciler, kube::ObjectKey key) {
  run_for(Duration::zero());
  auto outcome = simulation_.run(reconciler.reconcile(std::move(key)));
  simulation_.run_due();
  return outcome;
}

void Harness::restart() { process_.reset(); }

std::vector<runtime::Event> Harness::events() const {
  std::vector<runtime::Event> events;
  // An Event's name is that of its object and then its time, and the server sorts by name.
  for (const auto& object : server_.list_json(kube::event_resource)) {
    const auto document = json::Document::parse(json::write(object)).value();
    events.push_back(event_from(document.root()));
  }
  return events;
}

std::vector<runtime::Event> Harness::events_about(const std::string& name) const {
  auto about = events();
  std::erase_if(about, [&](const runtime::Event& event) { return event.key.name != name; });
  return about;
}

}  // namespace davit::testing
