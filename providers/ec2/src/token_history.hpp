#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include <davit/core/clock.hpp>

namespace davit::ec2 {

/// What came of the requests that bore each client token. If a token comes again with other
/// parameters, EC2 only says that it was used: not whether it was refused, or launched an instance
/// that does not show yet.
class TokenHistory {
 public:
  enum class Use { unknown, refused, may_have_launched };

  /// Refusals are also noted in `directory`, if there is one, for the command's next run.
  TokenHistory(std::shared_ptr<Clock> clock, std::filesystem::path directory);

  [[nodiscard]] Use get(const std::string& token) const;
  void set(const std::string& token, Use use);

  /// The time since this was first asked about `key`.
  Duration time_waited(const std::string& key);

 private:
  struct Entry {
    Use use = Use::unknown;
    TimePoint since;
  };

  void note_on_disk(const std::string& token, bool refused) const;

  std::shared_ptr<Clock> clock_;
  std::filesystem::path directory_;
  std::map<std::string, Entry> uses_;
  std::map<std::string, TimePoint> waiting_since_;
};

}  // namespace davit::ec2
