#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace davit {

using Duration = std::chrono::nanoseconds;
/// Monotonic. Use it for every wait within one process.
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, Duration>;
/// Calendar time, for what is stored or shown.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

/// Reads Go's spelling: "300ms", "1.5h", "2h45m", "0". Empty if malformed or out of range.
std::optional<Duration> parse_duration(std::string_view text);
/// Prints Go's spelling: "1m30s".
std::string format_duration(Duration duration);

/// Reads RFC 3339. A missing zone means UTC, as OpenStack writes it. Empty if malformed, or
/// outside the years 1970 to 2200.
std::optional<WallTime> parse_timestamp(std::string_view text);
/// "2030-01-02T03:04:05Z".
std::string format_timestamp(WallTime time);
/// "2030-01-02T03:04:05.000006Z", which Leases require.
std::string format_timestamp_micros(WallTime time);

}  // namespace davit
