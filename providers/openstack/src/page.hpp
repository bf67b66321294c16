#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <davit/core/json.hpp>

namespace davit::openstack {

/// Shows `visit` each object of the array `key`, and gives the next page's marker, which is empty
/// on the last page. Objects are parsed one at a time: the tree of a whole page of servers would
/// take several times the memory of its text.
Result<std::string> read_page(std::string_view body, std::string_view key,
                              const std::function<void(json::View)>& visit);

}  // namespace davit::openstack
