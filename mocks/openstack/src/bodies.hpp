#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <davit/core/json.hpp>

// Reply bodies with the members and the size of the real services'.
namespace davit::testing::standin {

inline constexpr std::string_view default_flavor_id = "2";
inline constexpr std::string_view default_network_id = "50000000-0000-4000-8000-000000000001";

std::string numbered_id(int kind, std::size_t number);
std::string numbered_ip(std::size_t number);
std::string numbered_mac(std::size_t number);

/// Its id and address derive from `number`.
json::Object server_body(std::size_t number, std::string_view name, std::string_view project);
json::Object port_body(std::size_t number, std::string_view project);
std::string flavor_in_server(std::string_view id, std::string_view name, int microversion);
std::string token_body(std::string_view url, std::string_view project, WallTime issued,
                       WallTime expires, bool cinder);

/// Empty if there is no such member, or it is no string.
std::string member_text(const json::Object& object, std::string_view key);
/// `text` as a JSON string.
std::string json_string(std::string_view text);

}  // namespace davit::testing::standin
