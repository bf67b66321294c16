#pragma once

#include <filesystem>
#include <fstream>
#include <memory>
#include <string>

#include "recent.hpp"

namespace davit::ec2 {

/// What came of the requests that bore each client token. If a token comes again with other
/// parameters, EC2 only says that it was used: not whether it was refused, or launched an instance
/// that does not show yet.
///
/// EC2 may keep tokens by zone. Across zones, only the search by mark and the settle time prevent a
/// second instance.
class TokenHistory {
 public:
  enum class Use { unknown, refused, may_have_launched };

  /// Refusals are also noted in `directory`, if there is one, for the command's next run.
  TokenHistory(std::shared_ptr<Clock> clock, std::filesystem::path directory)
      : clock_(std::move(clock)), directory_(std::move(directory)) {}

  [[nodiscard]] Use get(const std::string& token) {
    if (const auto& uses = uses_.all(); uses.contains(token)) return uses.at(token);
    return !directory_.empty() && is_fresh(directory_ / token) ? Use::refused : Use::unknown;
  }

  void set(const std::string& token, Use use) {
    uses_.add(token, use);
    if (!directory_.empty()) note_on_disk(token, use == Use::refused);
  }

  /// The time since this was first asked about `key`.
  Duration time_waited(const std::string& key) {
    if (!waiting_since_.all().contains(key)) waiting_since_.add(key, clock_->now());
    return clock_->now() - waiting_since_.all().at(key);
  }

 private:
  static constexpr std::chrono::hours token_lifetime{24};

  /// False if there is no such file.
  static bool is_fresh(const std::filesystem::path& note) {
    std::error_code error;
    const auto written = last_write_time(note, error);
    return !error && written > std::filesystem::file_time_type::clock::now() - token_lifetime;
  }

  // An empty file for each token. One that cannot be written only costs the next run a wait.
  void note_on_disk(const std::string& token, bool refused) const {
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

  std::shared_ptr<Clock> clock_;
  std::filesystem::path directory_;
  Recent<Use> uses_{*clock_, token_lifetime};
  Recent<TimePoint> waiting_since_{*clock_, token_lifetime};
};

}  // namespace davit::ec2
