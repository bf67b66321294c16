// The only file that includes Beast, which is slow to compile.
#include "message_reader.hpp"

#include <limits>
#include <utility>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

namespace davit::http {

namespace beast = boost::beast;

/// Hides which of Beast's two parsers is at work.
class MessageParser {
 public:
  virtual ~MessageParser() = default;

  /// Says how many of the bytes it used.
  virtual std::size_t feed(std::string_view bytes, beast::error_code& error) = 0;
  virtual void feed_end(beast::error_code& error) = 0;

  Incoming message;
  /// Of the fields that were used and dropped. An older Beast uses a trailer only once it is whole.
  std::size_t trailer_size = 0;
};

namespace {

/// Newer versions of Beast require this method, and older ones lack it, so it is not an `override`.
template <bool IsRequest>
class TrailerDroppingParser : public MessageParser, protected beast::http::basic_parser<IsRequest> {
  virtual void on_trailer_field_impl(beast::http::field /*known*/, beast::string_view name,
                                     beast::string_view value, beast::error_code& /*error*/) {
    trailer_size += name.size() + value.size() + std::string_view(":\r\n").size();
  }
};

template <bool IsRequest>
class BeastParser final : public TrailerDroppingParser<IsRequest> {
 public:
  using MessageParser::message;

  explicit BeastParser(bool without_body) {
    this->skip(without_body);
    // The reader keeps the limits, which differ between a whole body and a stream.
    this->header_limit(std::numeric_limits<std::uint32_t>::max());
    this->body_limit(boost::none);
  }

  std::size_t feed(std::string_view bytes, beast::error_code& error) override {
    this->eager(message.has_head);
    const auto used = this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    if (error == beast::http::error::need_more) error = {};
    if (!error && !message.has_head && this->is_header_done()) {
      message.has_head = true;
      message.keep_alive = this->keep_alive();
      if (const auto length = this->content_length()) message.content_length = *length;
    }
    return used;
  }

  void feed_end(beast::error_code& error) override { this->put_eof(error); }

 private:
  using Text = beast::string_view;
  using Fault = beast::error_code;

  void on_request_impl(beast::http::verb /*known*/, Text method, Text target, int /*version*/,
                       Fault& /*error*/) override {
    message.method = method;
    message.target = target;
  }
  void on_response_impl(int status, Text /*reason*/, int /*version*/, Fault& /*error*/) override {
    message.status = status;
  }
  void on_field_impl(beast::http::field /*known*/, Text name, Text value, Fault& error) override {
    const bool is_trailer = message.has_head;
    if (is_trailer) return;
    // A field costs far more memory than the four bytes that can spell it.
    constexpr std::size_t most_request_fields = 100;
    if (IsRequest && message.headers.fields().size() >= most_request_fields) {
      message.too_large = true;
      error = beast::http::error::header_limit;
      return;
    }
    message.headers.add(name, value);
  }
  std::size_t on_body_impl(Text bytes, Fault& /*error*/) override {
    message.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text bytes, Fault& error) override {
    return on_body_impl(bytes, error);
  }
  void on_finish_impl(Fault& /*error*/) override { message.complete = true; }

  void on_header_impl(Fault& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         Fault& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/,
                            Fault& /*error*/) override {}
};

std::unique_ptr<MessageParser> make_parser(MessageReader::Kind kind) {
  if (kind == MessageReader::Kind::request) return std::make_unique<BeastParser<true>>(false);
  return std::make_unique<BeastParser<false>>(kind == MessageReader::Kind::reply_without_body);
}

std::unexpected<Error> refuse_size(Incoming& message, std::string_view part, std::size_t limit) {
  message.too_large = true;
  return fail(Code::bad_reply, "the {} is larger than the limit of {} bytes", part, limit);
}

}  // namespace

MessageReader::MessageReader(Connection& connection, Kind kind, std::size_t head_limit)
    : connection_(&connection), kind_(kind), head_limit_(head_limit), parser_(make_parser(kind)) {}
MessageReader::~MessageReader() = default;

Incoming& MessageReader::message() { return parser_->message; }

Task<void> MessageReader::read_head() {
  while (!message().has_head) {
    DAVIT_CO_CHECK(co_await advance());
    if (!message().has_head || message().status / 100 != 1) continue;
    if (message().status == 101) co_return fail(Code::bad_reply, "the server switched protocols");
    parser_ = make_parser(kind_);
    message().begun = true;
  }
  co_return ok();
}

Task<void> MessageReader::read_body(std::size_t limit) {
  auto& incoming = message();
  if (incoming.content_length && !incoming.complete) {
    if (*incoming.content_length > limit) co_return refuse_size(incoming, "body", limit);
    incoming.body.reserve(std::min<std::uint64_t>(*incoming.content_length, default_body_limit));
  }
  while (!incoming.complete && incoming.body.size() <= limit) DAVIT_CO_CHECK(co_await advance());
  if (incoming.body.size() > limit) co_return refuse_size(incoming, "body", limit);
  co_return ok();
}

Task<std::string> MessageReader::read_some() {
  while (message().body.empty() && !message().complete) DAVIT_CO_CHECK(co_await advance());
  co_return std::exchange(message().body, std::string());
}

Task<void> MessageReader::advance() {
  auto& incoming = message();
  beast::error_code error;
  if (const auto input = connection_->input(); !input.empty()) {
    incoming.begun = true;
    const bool in_head = !incoming.has_head;
    const auto used = parser_->feed(input, error);
    if (error) co_return fail(Code::bad_reply, "the message is no valid HTTP: {}", error.message());
    if (in_head) head_size_ += used;
    // Input that waits is the unfinished part of a head, a chunk's header or a trailer.
    const auto waiting = used == 0 ? input.size() : 0;
    if ((in_head ? head_size_ : parser_->trailer_size) + waiting > head_limit_) {
      co_return refuse_size(incoming, "header", head_limit_);
    }
    connection_->consume(used);
    if (used > 0) co_return ok();
  }

  DAVIT_CO_TRY(const bool still_open, co_await connection_->receive());
  if (still_open) co_return ok();
  if (!incoming.begun) co_return fail(Code::unavailable, "the connection closed without a reply");
  if (incoming.has_head) parser_->feed_end(error);
  if (!incoming.complete) co_return fail(Code::unavailable, "the message was cut short");
  co_return ok();
}

std::string_view reason_phrase(int status) {
  const auto known = beast::http::int_to_status(static_cast<unsigned>(status));
  if (known == beast::http::status::unknown) return "Status";
  return beast::http::obsolete_reason(known);
}

}  // namespace davit::http
