#include <array>
#include <iostream>
#include <mutex>
#include <optional>

#include <boost/describe/enum.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <unistd.h>

#include <davit/core/clock.hpp>
#include <davit/core/detail/background_stream.hpp>
#include <davit/core/json.hpp>
#include <davit/core/log.hpp>
#include <davit/core/printable.hpp>
#include <davit/core/text.hpp>

namespace davit {
namespace {

class NullLogger final : public Logger {
 public:
  [[nodiscard]] bool enabled(LogLevel /*level*/) const override { return false; }
  void write(LogLevel /*level*/, std::string_view /*message*/,
             std::span<const LogField> /*fields*/) override {}
};

/// Taken before a program can redirect `std::cerr` to a buffer of its own.
const std::streambuf* const standard_error_buffer = std::cerr.rdbuf();

std::string cut_for_log(std::string_view text) {
  constexpr std::size_t longest = 16384;
  return text::abbreviate(text, longest);
}

/// Quoting keeps a server's text from forging a line or a field.
std::string quoted_if(bool needed, std::string_view whole) {
  auto text = cut_for_log(whole);
  if (!needed && printable(text) == text) return text;
  return printable(json::write(json::Value(text)));
}

class StreamLogger final : public Logger {
 public:
  StreamLogger(std::ostream& out, std::shared_ptr<const Clock> clock, LogLevel level,
               LogFormat format)
      : out_(&out), clock_(std::move(clock)), level_(level), format_(format) {
    if (out.rdbuf() == standard_error_buffer) out_ = &standard_error_.emplace(STDERR_FILENO);
  }

  [[nodiscard]] bool enabled(LogLevel level) const override { return level >= level_; }

  void write(LogLevel level, std::string_view message, std::span<const LogField> fields) override {
    auto lines = line_for(level, message, fields);
    const std::scoped_lock lock(mutex_);
    if (dropped_ > 0) {
      const auto count = std::to_string(dropped_);
      lines.insert(0, line_for(LogLevel::warning, "log lines could not be written, and are lost",
                               std::array{LogField{"dropped", count}}));
    }
    out_->clear();
    dropped_ = *out_ << lines << std::flush ? 0 : dropped_ + 1;
  }

 private:
  [[nodiscard]] std::string line_for(LogLevel level, std::string_view message,
                                     std::span<const LogField> fields) const {
    const auto time =
        format_timestamp_micros(clock_ ? clock_->wall_now() : std::chrono::system_clock::now());
    if (format_ == LogFormat::json) {
      json::Object record{
          {"time", time}, {"level", to_string(level)}, {"message", cut_for_log(message)}};
      for (const auto& [key, whole] : fields) {
        const auto value = cut_for_log(whole);
        if (!record.emplace(key, value).second) record[fmt::format("fields.{}", key)] = value;
      }
      return printable(json::write(record)) + '\n';
    }
    auto line = fmt::format("{} {:<7} {}", time, to_string(level), quoted_if(false, message));
    for (const auto& [key, value] : fields) {
      const bool ambiguous = value.empty() || value.find_first_of(" \"=") != std::string::npos;
      line += fmt::format(" {}={}", key, quoted_if(ambiguous, value));
    }
    return line + '\n';
  }

  std::optional<detail::BackgroundStream> standard_error_;
  std::ostream* out_;
  std::shared_ptr<const Clock> clock_;
  LogLevel level_;
  LogFormat format_;
  std::mutex mutex_;
  std::size_t dropped_ = 0;
};

}  // namespace

std::shared_ptr<Logger> make_stream_logger(std::ostream& out, std::shared_ptr<const Clock> clock,
                                           LogLevel level, LogFormat format) {
  return std::make_shared<StreamLogger>(out, std::move(clock), level, format);
}

std::shared_ptr<Logger> make_null_logger() { return std::make_shared<NullLogger>(); }

BOOST_DESCRIBE_ENUM(LogLevel, trace, debug, info, warning, error)

std::string_view to_string(LogLevel level) {
  return boost::describe::enum_to_string(level, "unknown");
}

}  // namespace davit
