#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <davit/cloud/paged_lookup.hpp>

#include "direct_calls.hpp"

namespace davit::detail {

/// Decides, for lookups that wait together, between a batch and a request each.
///
/// Single lookups leave the queue only as fast as they can be served. So the slower or the more
/// throttled the cloud is, the longer the queue grows, until a batch is the cheaper way.
class Batcher : public std::enable_shared_from_this<Batcher> {
 public:
  enum class By { id, name };

  struct Turn {
    /// What a batch showed with that id, or with that name in any case. Empty if none was asked.
    std::optional<std::vector<InstanceStatus>> matches;
    /// Hold it for the length of the single lookup. Null if the turn came from a batch.
    Semaphore::Permit permit;
  };

  /// `kind` is that of its lookups, and `singles` how many of them may be under way at once.
  Batcher(SharedCaller caller, CallKind kind, std::size_t singles);

  Task<Turn> await_turn(By by, std::string key);
  /// A request for this one instance. `permit` is that of its turn, and may be null.
  Task<Lookup> find_singly(InstanceIdentifier id, Semaphore::Permit permit, TimePoint queued_at);

 private:
  struct Waiter;
  /// Weak, so that a lookup which is cancelled drops out.
  using Waiters = std::deque<std::weak_ptr<Waiter>>;
  struct PageWork;

  static Task<void> dispatch(std::shared_ptr<Batcher> self);
  static Task<void> run_batch(std::shared_ptr<Batcher> self, Waiters waiters);
  // These answer the lookups that they can. The others are left waiting.
  Task<void> read_at_once(const Waiters& waiters);
  Task<void> read_in_pages(const Waiters& waiters);
  /// These two note a failure in `work` and succeed, so that they cancel nothing beside them.
  Task<void> plan_pages(FilteredBatch selection, PageWork& work);
  Task<void> read_pages(PageWork& work);
  /// What those that still wait ask for.
  static LookupBatch batch_for(const Waiters& waiters);
  static void share_out(const std::vector<InstanceStatus>& instances, const Waiters& waiters,
                        const Turn& if_unmatched);
  static void answer_all(const Waiters& waiters, const Result<Turn>& turn);
  std::shared_ptr<Job> start_dispatcher();
  void start_batch();

  SharedCaller caller_;
  CallKind kind_;
  Semaphore singles_;
  /// The ids whose last lookup passed its deadline. They share a quarter of `singles_`, so that
  /// instances whose lookups hang again and again do not keep the others waiting.
  std::set<std::string> timed_out_;
  Semaphore timed_out_singles_;
  /// Pages of polls get so few that, with their single lookups, they leave room for other calls.
  std::size_t pages_at_once_;
  Semaphore pages_{pages_at_once_};
  Waiters queue_;
  std::weak_ptr<Job> dispatcher_;
};

}  // namespace davit::detail
