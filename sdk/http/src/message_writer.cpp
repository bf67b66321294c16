#include "message_writer.hpp"

#include <algorithm>

#include <davit/core/text.hpp>

namespace davit::http {

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return text::is_alphanumeric(c) || std::string_view("!#$%&'*+-.^_`|~").contains(c);
  });
}

Result<void> check_headers(const Headers& headers) {
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; };
  int number = 0;
  for (const auto& [name, value] : headers.fields()) {
    ++number;
    if (!is_token(name)) return fail(Code::invalid_argument, "header {} has no valid name", number);
    if (std::ranges::any_of(value, is_control)) {
      return fail(Code::invalid_argument,
                  "the value of header {} holds a line break or another control character", name);
    }
  }
  return ok();
}

void append_field(std::string& head, std::string_view name, std::string_view value) {
  head.append(name).append(": ").append(value).append("\r\n");
}

void append_fields(std::string& head, const Headers& headers) {
  for (const auto& [name, value] : headers.fields()) {
    const bool frames_body = text::equal_ignoring_case(name, "Content-Length") ||
                             text::equal_ignoring_case(name, "Transfer-Encoding");
    if (!frames_body) append_field(head, name, value);
  }
}

Task<void> write_message(Connection& connection, std::string head, std::string_view body) {
  constexpr std::size_t largest_copy = std::size_t{64} << 10U;
  head += "\r\n";
  if (body.size() <= largest_copy) {
    head += body;
    co_return co_await connection.write(head);
  }
  DAVIT_CO_CHECK(co_await connection.write(head));
  co_return co_await connection.write(body);
}

}  // namespace davit::http
