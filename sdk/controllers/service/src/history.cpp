#include "history.hpp"

namespace davit::service {

void Histories::add_unknown(const kube::ObjectMeta& metadata) {
  by_object_[metadata.key()] = {.uid = metadata.uid};
}

History& Histories::of(const kube::ObjectMeta& metadata, const Record& record) {
  using enum History::Success;
  auto& history = by_object_[metadata.key()];
  if (history.uid != metadata.uid) {
    history = {.uid = metadata.uid, .success = record.owner.empty() ? none : unknown};
  }
  if (record.established()) history.success = record.phase == Phase::gone ? none : seen;
  return history;
}

void Histories::forget(const kube::ObjectKey& key) {
  const auto found = by_object_.find(key);
  if (found != by_object_.end() && !found->second.may_be_in_use()) by_object_.erase(found);
}

}  // namespace davit::service
