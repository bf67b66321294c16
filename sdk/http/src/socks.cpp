#include "proxy.hpp"

namespace davit::http {
namespace {

// RFC 1928, and RFC 1929 for the password.
constexpr char socks_version = 5;
constexpr char no_login = 0;
constexpr char password_login = 2;
constexpr char connect_command = 1;
constexpr char ipv4_type = 1;
constexpr char name_type = 3;
constexpr char ipv6_type = 4;

Task<std::string> read_exactly(Connection& connection, std::size_t count) {
  while (connection.input().size() < count) {
    DAVIT_CO_TRY(const bool more, co_await connection.receive());
    if (!more) co_return fail(Code::unreachable, "it closed the connection");
  }
  std::string bytes(connection.input().substr(0, count));
  connection.consume(count);
  co_return bytes;
}

Result<std::string> with_length(std::string_view text) {
  if (text.size() > 255) return fail(Code::unreachable, "SOCKS takes names of up to 255 bytes");
  return static_cast<char>(text.size()) + std::string(text);
}

Result<std::string> socks_address(const std::string& host) {
  boost::system::error_code is_name;
  const auto address = boost::asio::ip::make_address(host, is_name);
  const auto typed = [](char type, const auto& bytes) {
    return type + std::string(bytes.begin(), bytes.end());
  };
  if (is_name) {
    DAVIT_TRY(const auto name, with_length(host));
    return typed(name_type, name);
  }
  return address.is_v4() ? typed(ipv4_type, address.to_v4().to_bytes())
                         : typed(ipv6_type, address.to_v6().to_bytes());
}

Task<void> socks_login(Connection& connection, std::string_view user_information) {
  std::string methods{no_login};
  if (!user_information.empty()) methods += password_login;
  DAVIT_CO_CHECK(co_await connection.write(socks_version + *with_length(methods)));
  DAVIT_CO_TRY(const auto choice, co_await read_exactly(connection, 2));
  if (choice[0] != socks_version) co_return fail(Code::unreachable, "it does not speak SOCKS 5");
  if (!methods.contains(choice[1])) co_return fail(Code::unreachable, "it asks for another login");
  if (choice[1] == no_login) co_return ok();

  const auto colon = std::min(user_information.find(':'), user_information.size());
  DAVIT_CO_TRY(const auto user, with_length(user_information.substr(0, colon)));
  user_information.remove_prefix(std::min(colon + 1, user_information.size()));
  DAVIT_CO_TRY(const auto password, with_length(user_information));
  DAVIT_CO_CHECK(co_await connection.write('\1' + user + password));
  DAVIT_CO_TRY(const auto verdict, co_await read_exactly(connection, 2));
  if (verdict[1] != 0) co_return fail(Code::unreachable, "it refused the user or password");
  co_return ok();
}

}  // namespace

Task<void> open_socks_tunnel(Connection& connection, Secret user_information, Origin origin) {
  DAVIT_CO_CHECK(co_await socks_login(connection, user_information.reveal()));
  DAVIT_CO_TRY(const auto address, socks_address(origin.host));
  const std::string command{socks_version, connect_command, 0};
  const std::string port{static_cast<char>(origin.port / 256),
                         static_cast<char>(origin.port % 256)};
  DAVIT_CO_CHECK(co_await connection.write(command + address + port));

  // The reply has the request's form. Its fifth byte is a name's length, or begins an address.
  DAVIT_CO_TRY(const auto reply, co_await read_exactly(connection, 5));
  if (reply[1] != 0) {
    co_return fail(Code::unreachable, "it refused a tunnel with SOCKS code {}", int{reply[1]});
  }
  std::size_t rest = reply[3] == ipv6_type ? 15 : 3;
  if (reply[3] == name_type) rest = static_cast<unsigned char>(reply[4]);
  DAVIT_CO_CHECK(co_await read_exactly(connection, rest + port.size()));
  co_return ok();
}

}  // namespace davit::http
