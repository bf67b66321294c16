#pragma once

#include <string>
#include <string_view>

#include <davit/http/message.hpp>

#include "connection.hpp"

namespace davit::http {

/// Whether `text` can be a method or a header's name.
bool is_token(std::string_view text);

/// Refuses a field that would break out of its line. The error shows no value.
Result<void> check_headers(const Headers& headers);

void append_field(std::string& head, std::string_view name, std::string_view value);
/// Leaves out the fields that frame a body, since those are the sender's to write.
void append_fields(std::string& head, const Headers& headers);

/// Ends `head` and sends it with `body`: in one write, unless the body is too large to copy.
Task<void> write_message(Connection& connection, std::string head, std::string_view body);

}  // namespace davit::http
