#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <davit/core/detail/json.hpp>
#include <davit/core/time.hpp>
#include <davit/update/rollout.hpp>

// Reading and writing the fields that both resources have. What is empty is left out.
namespace davit::update {

using detail::put;

inline std::optional<Cause> read_cause(json::View view) {
  if (!view.is_object()) return std::nullopt;
  return Cause{.reason = view["reason"].text(),
               .message = view["message"].text(),
               .since = parse_timestamp(view["since"].text()).value_or(WallTime())};
}

inline void put_whole_seconds(json::Object& object, std::string_view key,
                              const std::optional<WallTime>& time) {
  if (time) object[key] = format_timestamp(*time);
}

inline void put_cause(json::Object& object, std::string_view key,
                      const std::optional<Cause>& cause) {
  if (!cause) return;
  auto& written = object[key].emplace_object();
  written["reason"] = cause->reason;
  written["message"] = cause->message;
  written["since"] = format_timestamp(cause->since);
}

}  // namespace davit::update
