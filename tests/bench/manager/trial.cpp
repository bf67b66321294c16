#include "trial.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

namespace davit::bench {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<TrialCloud> cloud_for(const Workload& workload, testing::EventLoop& loop) {
  const auto servers = std::max(workload.nodes, workload.servers);
  if (workload.real_openstack) return make_real_cloud(loop, servers);
  return make_fake_cloud(loop, servers);
}

Duration percentile_99(std::vector<Duration> samples) {
  std::ranges::sort(samples);
  return samples.at(samples.size() * 99 / 100);
}

}  // namespace

Arena::Arena(Workload workload) : workload_(workload), cloud_(cloud_for(workload, loop_)) {}

void Arena::reset(NodeShape shape, bool with_nodes) {
  cluster_.clear();
  if (with_nodes) {
    loop_.run(cluster_.register_nodes(workload_.nodes, shape, 0s)).value();
    await([this] { return cluster_.registered() == workload_.nodes; }, nullptr);
  }
  // For the API server's garbage collector, so that no trial pays for the one before.
  idle_for(1s);
  cloud_->reset_counts();
}

testing::ProcessOptions Arena::launch(const Contender& contender) {
  return contender.against(cluster_.bed(), cloud_->cloud_conf(), files_);
}

void Arena::await(const std::function<bool()>& condition, testing::Process* process) {
  const auto has_ended = [&] { return process != nullptr && process->exit_code(); };
  constexpr int patience_seconds = 40;
  for (int stalled = 0; stalled < patience_seconds && !has_ended();) {
    const auto before = cluster_.initialized() + cloud_->requests().all;
    if (loop_.run_until(condition, 1s)) return;
    stalled = cluster_.initialized() + cloud_->requests().all == before ? stalled + 1 : 0;
  }
  throw std::runtime_error("the trial has stalled\n" + (process ? process->output() : ""));
}

void Arena::idle_for(Duration span) { loop_.run(loop_.clock().sleep_for(span)).value(); }

double Arena::floor(std::size_t concurrency) {
  reset(workload_.shape, true);
  const auto start = loop_.elapsed();
  loop_.run(cluster_.write_trivially(workload_.nodes, concurrency)).value();
  await([this] { return cluster_.initialized() == workload_.nodes; }, nullptr);
  return in_seconds(loop_.elapsed() - start);
}

std::size_t Arena::best_concurrency() {
  std::map<double, std::size_t> by_time;
  for (const std::size_t concurrency : {8, 16, 32, 64, 128}) {
    const auto seconds = floor(concurrency);
    fmt::print(stderr, "floor with {} at once: {:.2f} s\n", concurrency, seconds);
    by_time[seconds] = concurrency;
  }
  return by_time.begin()->second;
}

Measurement Arena::initialize(const Contender& contender, bool slow_cloud) {
  cloud_->set_speed(slow_cloud);
  const bool arriving = workload_.arrival > 0s;
  reset(workload_.shape, !arriving);
  const auto options = launch(contender);
  const auto start = loop_.elapsed();
  testing::Process manager(options);
  testing::EventLoop::Background kubelets;
  if (arriving) {
    kubelets =
        loop_.start(cluster_.register_nodes(workload_.nodes, workload_.shape, workload_.arrival));
  }
  await([this] { return cluster_.initialized() == workload_.nodes; }, &manager);
  Measurement measured{.seconds = in_seconds(loop_.elapsed() - start)};

  // Events may trail. The wait ends when all have come, or none has for ten seconds.
  std::size_t events = 0;
  for (int quiet_seconds = 0; events < workload_.nodes && quiet_seconds < 10;) {
    idle_for(1s);
    const auto before = std::exchange(events, cluster_.count_events());
    quiet_seconds = events == before ? quiet_seconds + 1 : 0;
  }
  measured.events = static_cast<double>(events);
  measured.wait_seconds = in_seconds(percentile_99(cluster_.waits()));
  const auto requests = cloud_->requests();
  measured.cloud_requests = static_cast<double>(requests.all);
  measured.set_up_requests = static_cast<double>(requests.set_up);
  measured.cpu_seconds = cpu_seconds_of(manager);
  measured.peak_mib = peak_mib_of(manager);
  return measured;
}

}  // namespace davit::bench
