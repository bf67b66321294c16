#pragma once

#include <functional>
#include <string_view>
#include <type_traits>
#include <vector>

#include <davit/core/detail/json.hpp>

// Fields as Kubernetes writes them: an empty one is left out.
namespace davit::kube::detail {

using davit::detail::put;

template <class Read>
auto read_list(json::View view, Read read) {
  const auto items = view.items();
  std::vector<std::invoke_result_t<Read, json::View>> list;
  list.reserve(items.size());
  for (const auto& item : items) list.push_back(std::invoke(read, item));
  return list;
}

template <class T, class Write>
void write_list(json::Object& object, std::string_view key, const std::vector<T>& list,
                Write write) {
  if (list.empty()) return;
  auto& array = object[key].emplace_array();
  array.reserve(list.size());
  for (const auto& item : list) array.emplace_back(write(item));
}

}  // namespace davit::kube::detail
