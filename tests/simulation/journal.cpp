#include "journal.hpp"

namespace davit::simulation {
namespace {

class JournalLogger final : public Logger {
 public:
  JournalLogger(Journal& journal, std::string who) : journal_(&journal), who_(std::move(who)) {}

  [[nodiscard]] bool enabled(LogLevel level) const override {
    return level >= LogLevel::info && journal_->keeps_history();
  }

  void write(LogLevel level, std::string_view message, std::span<const LogField> fields) override {
    std::string text(message);
    for (const auto& field : fields) text += fmt::format(" {}={}", field.key, field.value);
    journal_->note(who_, "{}: {}", to_string(level), text);
  }

 private:
  Journal* journal_;
  std::string who_;
};

}  // namespace

Journal::Journal(std::shared_ptr<const Clock> clock, bool keeps_history)
    : clock_(std::move(clock)), start_(clock_->now()), keeps_history_(keeps_history) {}

void Journal::fired(std::string_view fault) {
  ++outcome_.faults[std::string(fault)];
  note("fault", "{}", fault);
}

void Journal::reached(std::string_view state) { ++outcome_.states[std::string(state)]; }

std::shared_ptr<Logger> Journal::logger(std::string who) {
  return std::make_shared<JournalLogger>(*this, std::move(who));
}

Outcome Journal::outcome() const {
  auto outcome = outcome_;
  outcome.simulated = clock_->now() - start_;
  return outcome;
}

void Journal::write(std::string_view who, std::string_view text) {
  const std::chrono::duration<double> elapsed = clock_->now() - start_;
  outcome_.history += fmt::format("{:8.3f} {:<10} {}\n", elapsed.count(), who, text);
}

}  // namespace davit::simulation
