#include <algorithm>
#include <list>

#include "cloud_checks.hpp"
#include "cloud_users.hpp"
#include "embedder.hpp"
#include "run.hpp"

namespace davit::simulation {
namespace {

class EmbedderRun {
 public:
  EmbedderRun(std::uint64_t seed, bool keep_history)
      : world_(seed, keep_history, faults::of_embedder) {
    // It makes few requests, so that each must be more likely to be its last.
    world_.severity[&faults::crash_after_change] *= 8;
    world_.severity[&faults::freeze] *= 2;
    auto& request = embedder_.request;
    const auto& names = world_.cloud->names();
    request.spec = {.name = "web",
                    .image = names.image,
                    .machine_type = CloudModel::flavors[0],
                    .interfaces = {{.network = names.network}}};
    if (world_.chance(0.4)) request.spec.boot_volume = VolumeSpec{.size_gib = 1};
    if (world_.chance(0.2)) request.spec.extra_volumes = {{.name = "data", .size_gib = 1}};
    if (world_.chance(0.5)) request.floating_ip.emplace();
    request.replace_if_lost = world_.chance(0.3);
    world_.journal.note("run", "replace_if_lost is {}", request.replace_if_lost);
    embedder_.store.record = json::write(owned::Record{.mark = mark_}.to_json());
    embedder_.on_result = std::bind_front(&EmbedderRun::judge, this);
  }
  EmbedderRun(const EmbedderRun&) = delete;
  EmbedderRun& operator=(const EmbedderRun&) = delete;

  Outcome play() {
    const bool finishes = world_.chance(0.6);
    const auto length = world_.between(1s, 40s);
    begin_storm(world_, finishes ? length : 2 * length);
    run_for(length);
    if (finishes) {
      converge();
      if (world_.chance(0.2)) copy_with_its_name();
      begin_storm(world_, length);
    }
    world_.journal.note("user", "asks for the removal");
    embedder_.store.wanted = false;
    ++embedder_.store.version;
    world_.in_use.clear();
    run_for(world_.between(1s, 40s));
    converge();
    return world_.journal.outcome();
  }

 private:
  struct Process {
    std::shared_ptr<Link> link;
    testing::EventLoop::Background running;
  };

  void judge(const Store& read, const Result<owned::Progress>& progress, const std::string& id) {
    auto& journal = world_.journal;
    journal.note("embedder", "{}", progress ? progress->message : progress.error().message);
    if (!progress && !world_.stormy) delete_copies_named_in(world_, progress.error().message);
    // A result counts only with the row that it belongs to.
    if (read.version != embedder_.store.version) return;
    state_ = progress ? progress->state : owned::Progress::State::in_progress;
    if (state_ == owned::Progress::State::lost) {
      journal.reached("instance lost");
      if (world_.asset(id) && !world_.hidden_too_long.contains(id)) {
        journal.violation("{} exists, and was reported as lost", id);
      }
    }
    // Of two servers that ask for one port, the recorded one may be the one that fails.
    if (state_ == owned::Progress::State::failed && world_.twins.contains(id)) instance_ = id;
    if (state_ != owned::Progress::State::done) return;
    if (!read.wanted) {
      check_removal(world_, {.owner = mark_.owner}, "the instance");
      // The process that stored its end may have died before it could say so.
      world_.removed_at[mark_.owner] = embedder_.store.record_written;
      return;
    }
    if (!instance_.empty() && id != instance_) {
      journal.reached("instance replaced");
      const bool was_gone = !world_.asset(instance_) || world_.hidden_too_long.contains(instance_);
      if (!was_gone || !embedder_.request.replace_if_lost) {
        journal.violation("the embedder was given {}, and later {}", instance_, id);
      }
    }
    if (id != instance_) first_done_ = world_.now();
    instance_ = id;
    world_.in_use = {{id, "the embedder"}};
  }

  void start_process() {
    auto link = Link::make(world_, fmt::format("process-{}", ++started_), true);
    world_.journal.note(link->who, "starts");
    auto running = world_.loop.start(run_embedder(link, embedder_));
    processes_.push_back({std::move(link), std::move(running)});
  }

  void end_doomed_processes() {
    processes_.remove_if([this](const Process& process) {
      if (!process.link->doomed) return false;
      world_.journal.note(process.link->who, "ends");
      world_.last_restart = world_.now();
      return true;
    });
  }

  void tick() {
    auto& world = world_;
    if (processes_.empty() || (processes_.size() == 1 && processes_.front().link->is_frozen() &&
                               world.strikes(faults::takeover))) {
      start_process();
    }
    for (const auto& process : processes_) {
      if (const auto result = process.running.result()) {
        world.journal.violation("{} ended: {}", process.link->who,
                                *result ? "no error" : result->error().message);
      }
      if (world.strikes(faults::crash)) process.link->doomed = true;
    }
    // One that was replaced runs on for a while after it has woken.
    auto& oldest = *processes_.front().link;
    if (processes_.size() > 1 && !oldest.is_frozen() && world.chance(0.1)) oldest.doomed = true;

    if (world.stormy && world.in_use.contains(instance_)) {
      if (world.due(faults::copy)) copy_marked(world, instance_, "copy");
      if (world.chance(0.01)) lose_instance(world, instance_);
    }
    const auto violated = [this] {
      end_doomed_processes();
      return world_.journal.violated();
    };
    std::ignore = world.loop.run_until(violated, world.between(500ms, 1500ms));
  }

  void run_for(Duration time) {
    const auto end = world_.now() + time;
    while (world_.now() < end && !world_.journal.violated()) tick();
  }

  /// Its time is all that tells such a copy from a duplicate.
  void copy_with_its_name() {
    const auto until = first_done_ + (first_done_ - began_) + 2 * (patience + world_.greatest_skew);
    if (until > world_.now() + 1min || !world_.in_use.contains(instance_)) return;
    run_for(until + 5s - world_.now());
    copy_marked(world_, instance_, "");
    world_.journal.reached("copy with the same name");
  }

  [[nodiscard]] Result<void> check_convergence() const {
    using enum owned::Progress::State;
    const auto& [spec, floating_ip, until, replaces, unique] = embedder_.request;
    if (!embedder_.store.wanted) {
      if (embedder_.store.record.empty()) return check_holdings(world_, {});
      return fail(Code::failed_precondition, "the removal is not done");
    }
    if (state_ == failed && world_.twins.contains(instance_)) {
      return check_holdings(world_,
                            {{.owner = mark_.owner, .instance = instance_, .failed = true}});
    }
    if (state_ == lost ? instance_.empty() || world_.asset(instance_) : state_ != done) {
      return fail(Code::failed_precondition, "the instance is not ready");
    }
    const bool has_root = spec.boot_volume || world_.cloud->names().always_has_volume;
    return check_holdings(
        world_, {{.owner = mark_.owner,
                  .name = "the embedder",
                  .instance = instance_,
                  .volumes = static_cast<int>(spec.extra_volumes.size()) + (has_root ? 1 : 0),
                  .floating_ip = floating_ip.has_value(),
                  .lost = state_ == lost}});
  }

  void converge() {
    await_convergence(world_, [this] {
      tick();
      return check_convergence();
    });
  }

  World world_;
  const OwnerMark mark_{.cluster = "shop", .owner = "web"};
  const TimePoint began_ = world_.now();
  Embedder embedder_;
  /// What the engine last said, the instance that it last gave, and when it first gave that one.
  owned::Progress::State state_ = owned::Progress::State::in_progress;
  std::string instance_;
  TimePoint first_done_;
  int started_ = 0;
  std::list<Process> processes_;
};

}  // namespace

Outcome run_embedder_seed(std::uint64_t seed, bool keep_history) {
  return EmbedderRun(seed, keep_history).play();
}

}  // namespace davit::simulation
