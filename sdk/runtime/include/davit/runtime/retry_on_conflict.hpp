#pragma once

#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include <davit/kube/api.hpp>

namespace davit::runtime {

/// A change that gives the same object whether it is applied once or twice, and that calls
/// nothing outside. It fails to say that the object must not be written.
template <class T>
using Modifier = std::function<Result<void>(T&)>;

/// One request's worth of changes.
template <class T>
struct Write {
  kube::Part part = kube::Part::main;
  std::vector<Modifier<T>> modifiers;
};

namespace detail {

/// Waits before the next try, or fails with `conflict` once there have been too many.
Task<void> pause_after_conflict(Context context, int conflicts, Error conflict);
Result<void> check_same_object(const kube::ObjectMeta& wanted, const kube::ObjectMeta& found);

}  // namespace detail

/// Makes the writes in order, each only if it changes something, and gives the final object.
///
/// A conflict re-reads the object and starts again from the first write, so nothing that another
/// writer wrote is lost, and a later write never lands without the earlier ones. Fails with
/// `Code::not_found` if the object is gone or another has taken its name, and with `Code::conflict`
/// at the twentieth conflict.
template <kube::Object T>
Task<T> retry_on_conflict(kube::Client client, T object, std::vector<Write<T>> writes) {
  kube::Api<T> api(client);
  int conflicts = 0;
  for (std::size_t next = 0; next < writes.size();) {
    T changed = object;
    for (const auto& modifier : writes[next].modifiers) DAVIT_CO_CHECK(modifier(changed));
    auto written = co_await api.update(object, changed, writes[next].part);
    if (written) {
      object = *std::move(written);
      ++next;
      continue;
    }
    if (written.error().code != Code::conflict) co_return written;
    DAVIT_CO_CHECK(
        co_await detail::pause_after_conflict(client.context(), ++conflicts, written.error()));
    DAVIT_CO_TRY(auto fresh, co_await api.get(object.metadata.key()));
    DAVIT_CO_CHECK(detail::check_same_object(object.metadata, fresh.metadata));
    object = std::move(fresh);
    next = 0;
  }
  co_return object;
}

/// The same for one modifier.
template <kube::Object T>
Task<T> retry_on_conflict(kube::Client client, T object, kube::Part part,
                          std::type_identity_t<Modifier<T>> modifier) {
  std::vector<Write<T>> writes{{.part = part, .modifiers = {std::move(modifier)}}};
  return retry_on_conflict(std::move(client), std::move(object), std::move(writes));
}

}  // namespace davit::runtime
