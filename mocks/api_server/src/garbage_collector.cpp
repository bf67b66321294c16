#include "garbage_collector.hpp"

#include <tuple>
#include <vector>

#include "fields.hpp"
#include "writer.hpp"

namespace davit::testing::api {
namespace {

void collect_dependent(Storage& storage, const kube::Resource& resource, const Stored& stored) {
  json::Array left;
  for (const auto& owner : objects_at(stored.object(), "metadata.ownerReferences")) {
    if (!storage.was_deleted(text_at(owner, "uid"))) left.emplace_back(owner);
  }
  Writer writer(storage, storage.table(resource));
  if (left.empty()) {
    std::ignore = writer.remove(stored.key, {});
    return;
  }
  json::Object patch;
  child(patch, "metadata")["ownerReferences"] = std::move(left);
  std::ignore = writer.patch(stored.key, patch, Reach::main);
}

}  // namespace

void collect_garbage(Storage& storage) {
  // A deletion may leave further objects without an owner.
  while (storage.take_collection_due()) {
    for (const auto& table : storage.tables()) {
      std::vector<StoredPointer> dependents;
      for (const auto& [position, stored] : table.objects()) {
        if (!stored->deleting && storage.has_lost_an_owner(*stored)) dependents.push_back(stored);
      }
      for (const auto& one : dependents) collect_dependent(storage, table.resource(), *one);
    }
  }
}

}  // namespace davit::testing::api
