#pragma once

#include <davit/kube/ownership.hpp>
#include <davit/runtime/retry_on_conflict.hpp>

namespace davit::runtime {

/// Makes the `T` of that key exist, with `owner` as its controller, and gives it. `modify` gets the
/// server's object or a new one, and only what it changes outside the status is written.
///
/// An object with no controller may be a user's, so it is left alone, with `Code::already_exists`;
/// to adopt one, use `kube::set_owner`. That of an earlier owner of this name is taken over.
template <kube::Object T, kube::Object Owner>
Task<T> create_or_update(kube::Client client, Owner owner, kube::ObjectKey key,
                         Modifier<T> modify) {
  const Modifier<T> as_wanted = [&](T& object) -> Result<void> {
    auto& metadata = object.metadata;
    if (!metadata.uid.empty() && kube::controller_of(metadata) == nullptr) {
      return fail(Code::already_exists, "{} '{}' exists, and does not belong to {} '{}'",
                  T::resource.kind, key.to_string(), Owner::resource.kind, owner.metadata.name);
    }
    DAVIT_CHECK(kube::set_owner(metadata, owner));
    DAVIT_CHECK(modify(object));
    if (metadata.key() == key && kube::is_controlled_by(metadata, owner.metadata)) return ok();
    return fail(Code::invalid_argument,
                "the modifier of {} '{}' changes its name or its controller", T::resource.kind,
                key.to_string());
  };
  kube::Api<T> api(client);
  DAVIT_CO_TRY(const auto found, co_await api.find(key));
  if (found) co_return co_await retry_on_conflict(client, *found, kube::Part::main, as_wanted);
  T fresh{};
  fresh.metadata = {.name = key.name, .ns = key.ns};
  DAVIT_CO_CHECK(as_wanted(fresh));
  co_return co_await api.create(fresh);
}

}  // namespace davit::runtime
