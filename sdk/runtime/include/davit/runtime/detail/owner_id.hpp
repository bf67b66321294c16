#pragma once

#include <string>
#include <string_view>

#include <davit/runtime/owner_id.hpp>

// The parts of an owner id. Not part of the stable API.
namespace davit::runtime::detail {

/// Sixteen hexadecimal digits of SHA-256.
std::string digest_of(std::string_view text);
/// What binds an id to its object's name.
std::string id_suffix(const kube::Resource& resource, const kube::ObjectKey& key);

}  // namespace davit::runtime::detail
