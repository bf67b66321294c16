#pragma once

#include <string>
#include <string_view>

#include <davit/core/random.hpp>
#include <davit/kube/object.hpp>

// The id by which an object owns an outside resource ends in a digest of its kind, namespace and
// name. So it holds after a restore, whatever the UID, and not in a copy under another name. Not
// part of the stable API.
namespace davit::runtime::detail {

/// Sixteen hexadecimal digits of SHA-256.
std::string digest_of(std::string_view text);

std::string new_id(const kube::Resource& resource, const kube::ObjectKey& key, Random& random);
bool is_id_of(const kube::Resource& resource, const kube::ObjectKey& key, std::string_view id);

}  // namespace davit::runtime::detail
