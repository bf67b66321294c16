#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <davit/http/message.hpp>

#include "connection.hpp"

namespace davit::http {

inline constexpr std::size_t header_limit = std::size_t{256} << 10U;

/// What has been read of a request or a reply.
struct Incoming {
  std::string method;
  std::string target;
  int status = 0;
  Headers headers;
  std::string body;
  std::optional<std::uint64_t> content_length;

  /// Whether any byte of it has come.
  bool begun = false;
  bool has_head = false;
  bool complete = false;
  /// Whether it was refused for its size.
  bool too_large = false;
  bool keep_alive = false;
};

class MessageParser;

/// Reads one message from a connection that outlives it. A malformed or oversized message is
/// `Code::bad_reply`, and a truncated one `Code::unavailable`.
class MessageReader {
 public:
  enum class Kind { request, reply, reply_without_body };

  MessageReader(Connection& connection, Kind kind, std::size_t head_limit = header_limit);
  ~MessageReader();

  [[nodiscard]] Incoming& message();

  /// Passes over interim replies.
  Task<void> read_head();
  Task<void> read_body(std::size_t limit);
  /// Takes what there is of the body, which is nothing only at its end.
  Task<std::string> read_some();

 private:
  /// Parses some more, and waits for input if there is too little.
  Task<void> advance();

  Connection* connection_;
  Kind kind_;
  std::size_t head_limit_;
  std::unique_ptr<MessageParser> parser_;
  std::size_t head_size_ = 0;
};

/// "Not Found" for 404.
std::string_view reason_phrase(int status);

}  // namespace davit::http
