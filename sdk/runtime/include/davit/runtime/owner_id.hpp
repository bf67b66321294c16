#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <davit/kube/object.hpp>

// The id by which an object owns an outside resource ends in a digest of its kind, namespace and
// name. So it holds after a backup is restored, whatever the UID, and not in a copy under another
// name.
namespace davit::runtime {

/// The id for an object that has none recorded. It depends on the UID, so an object that loses its
/// status, as in a restore of etcd, gets the same id again. An object that needs several ids, one
/// after another, numbers them with `serial`. The id has 53 letters, digits, "-" and ".".
std::string derive_owner_id(const kube::Resource& resource, const kube::ObjectMeta& metadata,
                            std::int64_t serial = 0);

/// Whether `id`, after any prefix, can have been made for some object of this kind.
bool may_be_id_of(const kube::Resource& resource, std::string_view id);

/// Whether `id` was made for an object of this kind, namespace and name.
bool is_id_of(const kube::Resource& resource, const kube::ObjectKey& key, std::string_view id);

/// The end of an id, which binds it to its object's kind, namespace and name.
std::string id_suffix(const kube::Resource& resource, const kube::ObjectKey& key);
/// Sixteen hexadecimal digits of SHA-256, as for a status to tell whether a spec has changed.
std::string digest_of(std::string_view text);

}  // namespace davit::runtime
