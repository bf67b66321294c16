#pragma once

#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string_view>

namespace davit {

class Clock;

enum class LogLevel { trace, debug, info, warning, error };

struct LogField {
  std::string_view key;
  std::string_view value;
};

/// Implement `enabled` and `write` to send Davit's logs to your own logger.
class Logger {
 public:
  using Fields = std::initializer_list<LogField>;

  virtual ~Logger() = default;

  [[nodiscard]] virtual bool enabled(LogLevel level) const = 0;
  virtual void write(LogLevel level, std::string_view message,
                     std::span<const LogField> fields) = 0;

  /// `write`, if that level is enabled.
  void log(LogLevel level, std::string_view text, Fields fields = {}) {
    if (enabled(level)) write(level, text, {fields.begin(), fields.size()});
  }
  void trace(std::string_view text, Fields fields = {}) { log(LogLevel::trace, text, fields); }
  void debug(std::string_view text, Fields fields = {}) { log(LogLevel::debug, text, fields); }
  void info(std::string_view text, Fields fields = {}) { log(LogLevel::info, text, fields); }
  void warning(std::string_view text, Fields fields = {}) { log(LogLevel::warning, text, fields); }
  void error(std::string_view text, Fields fields = {}) { log(LogLevel::error, text, fields); }
};

enum class LogFormat { text, json };

/// Writes a line for each record of `level` or above. `out` must outlive the logger. With a null
/// `clock`, times are the system's.
///
/// Lines that `out` refuses are dropped, and counted in a warning once it takes lines again.
/// `std::cerr` is written by a thread of its own, so a full pipe there holds nothing up.
std::shared_ptr<Logger> make_stream_logger(std::ostream& out, std::shared_ptr<const Clock> clock,
                                           LogLevel level, LogFormat format);
std::shared_ptr<Logger> make_null_logger();

std::string_view to_string(LogLevel level);

}  // namespace davit
