#pragma once

#include <chrono>
#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <davit/core/error.hpp>
#include <davit/core/time.hpp>

namespace davit::http {

/// Header fields in order. Names compare without regard to case.
class Headers {
 public:
  using Field = std::pair<std::string, std::string>;

  /// Replaces every field of that name.
  void set(std::string name, std::string value);
  void add(std::string name, std::string value);
  [[nodiscard]] std::optional<std::string_view> get(std::string_view name) const;
  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }

 private:
  std::vector<Field> fields_;
};

inline constexpr std::size_t default_body_limit = std::size_t{64} << 20U;

struct Request {
  std::string method = "GET";
  /// Absolute and already percent-encoded: build it with `url.hpp`.
  std::string url;
  Headers headers;
  std::string body;
  /// For `send`, until the body has been read; for `open`, until the headers have.
  Duration timeout = std::chrono::seconds(60);
  /// `send` refuses a larger reply with `Code::bad_reply`.
  std::size_t body_limit = default_body_limit;
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

/// These hide whatever may be a credential: the query, the body and all but a few headers' values.
std::ostream& operator<<(std::ostream& out, const Headers& headers);
std::ostream& operator<<(std::ostream& out, const Request& request);
std::ostream& operator<<(std::ostream& out, const Response& response);

/// The usual meaning of a status that is no success.
Code code_for_status(int status);

/// The `Retry-After` header, in seconds or as a date, as a wait of at most an hour.
std::optional<Duration> retry_after(const Headers& headers, WallTime now);

}  // namespace davit::http
