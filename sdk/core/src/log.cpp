#include <algorithm>
#include <ostream>

#include <davit/core/clock.hpp>
#include <davit/core/detail/text.hpp>
#include <davit/core/json.hpp>
#include <davit/core/log.hpp>

namespace davit {
namespace {

class NullLogger final : public Logger {
 public:
  [[nodiscard]] bool enabled(LogLevel /*level*/) const override { return false; }
  void write(LogLevel /*level*/, std::string_view /*message*/,
             std::span<const LogField> /*fields*/) override {}
};

bool is_control(char character) {
  return static_cast<unsigned char>(character) < ' ' || character == '\x7f';
}

/// Quoting keeps a server's text from forging a line or a field.
std::string quoted_if(bool needed, std::string_view text) {
  const bool plain = std::ranges::none_of(text, is_control) && detail::is_valid_utf8(text);
  return plain && !needed ? std::string(text) : json::write(json::Value(text));
}

class StreamLogger final : public Logger {
 public:
  StreamLogger(std::ostream& out, std::shared_ptr<const Clock> clock, LogLevel level,
               LogFormat format)
      : out_(&out), clock_(std::move(clock)), level_(level), format_(format) {}

  [[nodiscard]] bool enabled(LogLevel level) const override { return level >= level_; }

  void write(LogLevel level, std::string_view message, std::span<const LogField> fields) override {
    const auto time = format_timestamp_micros(clock_->wall_now());
    std::string line;
    if (format_ == LogFormat::json) {
      json::Object record{{"time", time}, {"level", to_string(level)}, {"message", message}};
      for (const auto& [key, value] : fields) {
        if (!record.emplace(key, value).second) record[fmt::format("fields.{}", key)] = value;
      }
      line = json::write(record);
    } else {
      line = fmt::format("{} {:<7} {}", time, to_string(level), quoted_if(false, message));
      for (const auto& [key, value] : fields) {
        const bool ambiguous = value.empty() || value.find_first_of(" \"=") != std::string::npos;
        line += fmt::format(" {}={}", key, quoted_if(ambiguous, value));
      }
    }
    line += '\n';
    *out_ << line << std::flush;
  }

 private:
  std::ostream* out_;
  std::shared_ptr<const Clock> clock_;
  LogLevel level_;
  LogFormat format_;
};

void write_if_enabled(Logger& logger, LogLevel level, std::string_view message,
                      Logger::Fields fields) {
  if (logger.enabled(level)) logger.write(level, message, {fields.begin(), fields.size()});
}

}  // namespace

void Logger::trace(std::string_view message, Fields fields) {
  write_if_enabled(*this, LogLevel::trace, message, fields);
}
void Logger::debug(std::string_view message, Fields fields) {
  write_if_enabled(*this, LogLevel::debug, message, fields);
}
void Logger::info(std::string_view message, Fields fields) {
  write_if_enabled(*this, LogLevel::info, message, fields);
}
void Logger::warning(std::string_view message, Fields fields) {
  write_if_enabled(*this, LogLevel::warning, message, fields);
}
void Logger::error(std::string_view message, Fields fields) {
  write_if_enabled(*this, LogLevel::error, message, fields);
}

std::shared_ptr<Logger> make_stream_logger(std::ostream& out, std::shared_ptr<const Clock> clock,
                                           LogLevel level, LogFormat format) {
  return std::make_shared<StreamLogger>(out, std::move(clock), level, format);
}

std::shared_ptr<Logger> make_null_logger() { return std::make_shared<NullLogger>(); }

std::string_view to_string(LogLevel level) {
  switch (level) {
    case LogLevel::trace:
      return "trace";
    case LogLevel::debug:
      return "debug";
    case LogLevel::info:
      return "info";
    case LogLevel::warning:
      return "warning";
    case LogLevel::error:
      return "error";
  }
  return "unknown";
}

}  // namespace davit
