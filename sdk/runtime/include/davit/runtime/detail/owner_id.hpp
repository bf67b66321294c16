#pragma once

#include <string>
#include <string_view>

#include <davit/core/random.hpp>
#include <davit/runtime/owner_id.hpp>

// The parts of an owner id. Not part of the stable API.
namespace davit::runtime::detail {

/// Sixteen hexadecimal digits of SHA-256.
std::string digest_of(std::string_view text);
/// What binds an id to its object's name.
std::string id_suffix(const kube::Resource& resource, const kube::ObjectKey& key);

std::string new_id(const kube::Resource& resource, const kube::ObjectKey& key, Random& random);
using runtime::is_id_of;

}  // namespace davit::runtime::detail
