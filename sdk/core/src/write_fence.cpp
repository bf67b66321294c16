#include <davit/core/write_fence.hpp>

namespace davit {

WriteFence::Deadline WriteFence::add_deadline(TimePoint when) {
  std::erase_if(deadlines_, [](const auto& deadline) { return deadline.expired(); });
  auto deadline = std::make_shared<TimePoint>(when);
  deadlines_.push_back(deadline);
  return deadline;
}

Result<void> WriteFence::check(TimePoint now) const {
  for (const auto& weak : deadlines_) {
    if (const auto deadline = weak.lock(); deadline && now >= *deadline) {
      return fail(Code::unreachable, "not sent: this process may no longer be the leader");
    }
  }
  return ok();
}

}  // namespace davit
