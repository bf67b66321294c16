#pragma once

#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include <davit/core/backoff.hpp>
#include <davit/kube/api.hpp>

namespace davit::runtime {

/// A change that gives the same object whether it is applied once or twice, and that calls
/// nothing outside. It fails to say that the object must not be written.
template <class T>
using Modifier = std::function<Result<void>(T&)>;

/// The modifier of a change that cannot fail.
template <class T>
Modifier<T> as_modifier(std::function<void(T&)> change) {
  return [change = std::move(change)](T& object) {
    change(object);
    return ok();
  };
}

/// One request's worth of changes.
template <class T>
struct Write {
  kube::Part part = kube::Part::main;
  std::vector<Modifier<T>> modifiers;
};

/// `object` as it would be after the writes.
template <class T>
Result<T> preview(T object, const std::vector<Write<T>>& writes) {
  for (const auto& write : writes) {
    for (const auto& modifier : write.modifiers) DAVIT_CHECK(modifier(object));
  }
  return object;
}

/// Makes the writes in order, each only if it changes something, and gives the final object.
///
/// A conflict re-reads the object and starts again from the first write, so nothing that another
/// writer wrote is lost, and a later write never lands without the earlier ones. Fails with
/// `Code::not_found` if the object is gone or another has taken its name, and with `Code::conflict`
/// at the twentieth conflict.
template <kube::Object T>
Task<T> retry_on_conflict(kube::Client client, T object, std::vector<Write<T>> writes) {
  using std::chrono::milliseconds;
  constexpr Backoff backoff{.first = milliseconds(5), .limit = milliseconds(200), .jitter = 0.5};
  constexpr int most_conflicts = 20;
  const auto& context = client.context();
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
    if (written.error().code != Code::conflict || ++conflicts == most_conflicts) co_return written;
    DAVIT_CO_CHECK(co_await context.clock->sleep_for(backoff.delay(conflicts, *context.random)));
    DAVIT_CO_TRY(auto fresh, co_await api.get(object.metadata.key()));
    if (fresh.metadata.uid != object.metadata.uid) {
      co_return fail(Code::not_found, "'{}' was deleted, and another object has taken its name",
                     object.metadata.key().to_string());
    }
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
