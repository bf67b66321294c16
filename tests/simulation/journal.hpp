#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <davit/core/context.hpp>

namespace davit::simulation {

/// How often each fault fired, or each state was reached.
using Tally = std::map<std::string, std::uint64_t, std::less<>>;

struct Outcome {
  /// The first broken promise. Empty if all were kept.
  std::string violation;
  Tally faults;
  Tally states;
  /// Empty unless it was asked for.
  std::string history;
  Duration simulated{};
};

/// What happened in one run. Keeping the history has no effect on the run.
class Journal {
 public:
  Journal(std::shared_ptr<const Clock> clock, bool keeps_history);

  template <class... Args>
  void note(std::string_view who, fmt::format_string<Args...> format, Args&&... args) {
    if (keeps_history_) write(who, fmt::format(format, std::forward<Args>(args)...));
  }

  template <class... Args>
  void violation(fmt::format_string<Args...> format, Args&&... args) {
    if (violated()) return;
    outcome_.violation = fmt::format(format, std::forward<Args>(args)...);
    note("VIOLATION", "{}", outcome_.violation);
  }

  void fired(std::string_view fault);
  void reached(std::string_view state);
  /// Writes into the history. It must not outlive the journal.
  [[nodiscard]] std::shared_ptr<Logger> logger(std::string who);

  [[nodiscard]] bool keeps_history() const { return keeps_history_; }
  [[nodiscard]] bool violated() const { return !outcome_.violation.empty(); }
  [[nodiscard]] Outcome outcome() const;

 private:
  void write(std::string_view who, std::string_view text);

  std::shared_ptr<const Clock> clock_;
  TimePoint start_;
  bool keeps_history_;
  Outcome outcome_;
};

}  // namespace davit::simulation
