#include "token_history.hpp"

#include <fstream>

namespace davit::ec2 {
namespace {

constexpr auto token_lifetime = std::chrono::hours(24);

/// False if there is no such file.
bool is_fresh(const std::filesystem::path& note) {
  std::error_code error;
  const auto written = last_write_time(note, error);
  return !error && written > std::filesystem::file_time_type::clock::now() - token_lifetime;
}

}  // namespace

TokenHistory::TokenHistory(std::shared_ptr<Clock> clock, std::filesystem::path directory)
    : clock_(std::move(clock)), directory_(std::move(directory)) {}

TokenHistory::Use TokenHistory::get(const std::string& token) const {
  if (const auto found = uses_.find(token); found != uses_.end()) return found->second.use;
  return !directory_.empty() && is_fresh(directory_ / token) ? Use::refused : Use::unknown;
}

void TokenHistory::set(const std::string& token, Use use) {
  const auto now = clock_->now();
  std::erase_if(uses_,
                [&](const auto& entry) { return now - entry.second.since > token_lifetime; });
  uses_[token] = {.use = use, .since = now};
  if (!directory_.empty()) note_on_disk(token, use == Use::refused);
}

Duration TokenHistory::time_waited(const std::string& key) {
  const auto now = clock_->now();
  std::erase_if(waiting_since_,
                [&](const auto& entry) { return now - entry.second > token_lifetime; });
  return now - waiting_since_.try_emplace(key, now).first->second;
}

// An empty file for each token. One that cannot be written only costs the next run a wait.
void TokenHistory::note_on_disk(const std::string& token, bool refused) const {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!refused) {
    fs::remove(directory_ / token, ignored);
    return;
  }
  fs::create_directories(directory_, ignored);
  for (fs::directory_iterator file(directory_, ignored); file != fs::directory_iterator();
       file.increment(ignored)) {
    if (!is_fresh(file->path())) fs::remove(file->path(), ignored);
  }
  const std::ofstream note(directory_ / token);
}

}  // namespace davit::ec2
