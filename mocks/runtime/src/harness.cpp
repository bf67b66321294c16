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

}  // namespace

struct Harness::Process {
  Process(const kube::Client& client, std::shared_ptr<Provider> provider)
      : cloud(client.context(), std::move(provider)), manager(client) {}

  Cloud cloud;
  runtime::Manager manager;
  std::optional<EventLoop::Background> running;
};

Harness::Harness(Setup setup, std::uint64_t seed)
    : simulation_(seed),
      server_(simulation_.context()),
      provider_(std::make_shared<fake::FakeProvider>(simulation_.context())),
      provider_in_use_(provider_),
      setup_(std::move(setup)) {}

Harness::~Harness() = default;

void Harness::use_provider(std::shared_ptr<Provider> provider) {
  provider_in_use_ = std::move(provider);
}

Harness::Process& Harness::process() {
  if (!process_) {
    process_ = std::make_unique<Process>(server_.client("manager"), provider_in_use_);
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

Result<runtime::Requeue> Harness::step(runtime::Reconciler& reconciler, kube::ObjectKey key) {
  run_for(Duration::zero());
  auto outcome = simulation_.run(reconciler.reconcile(std::move(key)));
  simulation_.run_due();
  return outcome;
}

void Harness::restart() { process_.reset(); }

std::vector<runtime::Event> Harness::events_about(const std::string& name) const {
  std::vector<runtime::Event> events;
  // An Event's name ends in its time, so the server's order is that of age.
  for (const auto& object : server_.list_json(kube::event_resource)) {
    const auto document = json::Document::parse(json::write(object)).value();
    auto event = event_from(document.root());
    if (event.key.name == name) events.push_back(std::move(event));
  }
  return events;
}

}  // namespace davit::testing
