#include <stdexcept>

#include <davit/kube/detail/store.hpp>

namespace davit::kube::detail {

Store::Entry Store::find(const ObjectKey& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : found->second;
}

std::vector<ObjectKey> Store::indexed(std::string_view index, std::string_view value) const {
  const auto named = indexes_.find(index);
  // An empty answer would pass for "there are none".
  if (named == indexes_.end()) throw std::logic_error(fmt::format("no cache index '{}'", index));
  const auto& filed = named->second.filed;
  std::vector<ObjectKey> keys;
  for (auto at = filed.lower_bound({std::string(value), ObjectKey()});
       at != filed.end() && at->first == value; ++at) {
    keys.push_back(at->second);
  }
  return keys;
}

void Store::add_index(std::string name, IndexValues values_of) {
  Index index{.values_of = std::move(values_of)};
  for (const auto& [key, entry] : entries_) index.refile(key, nullptr, entry.get());
  indexes_.insert_or_assign(std::move(name), std::move(index));
}

void Store::set(const ObjectKey& key, const Entry& entry) {
  const auto before = find(key);
  if (before == entry) return;
  if (entry) {
    entries_[key] = entry;
  } else {
    entries_.erase(key);
  }
  reindex(key, before, entry);
  announce(before, entry);
}

void Store::replace(Entries entries) {
  const auto old = std::exchange(entries_, std::move(entries));
  std::vector<std::pair<Entry, Entry>> changes;
  const auto note = [&](const ObjectKey& key, const Entry& before, const Entry& after) {
    if (before == after) return;
    reindex(key, before, after);
    changes.emplace_back(before, after);
  };
  for (const auto& [key, before] : old) note(key, before, find(key));
  for (const auto& [key, after] : entries_) {
    if (!old.contains(key)) note(key, nullptr, after);
  }
  for (const auto& [before, after] : changes) announce(before, after);
}

void Store::Index::refile(const ObjectKey& key, const void* before, const void* after) {
  const auto old_values = before != nullptr ? values_of(before) : std::vector<std::string>();
  auto new_values = after != nullptr ? values_of(after) : std::vector<std::string>();
  if (old_values == new_values) return;
  for (const auto& value : old_values) filed.erase({value, key});
  for (auto& value : new_values) filed.emplace(std::move(value), key);
}

void Store::reindex(const ObjectKey& key, const Entry& before, const Entry& after) {
  for (auto& [name, index] : indexes_) index.refile(key, before.get(), after.get());
}

void Store::announce(const Entry& before, const Entry& after) const {
  const auto tell = [this](const void* from, const void* to) {
    for (const auto& handler : handlers_) handler(from, to);
  };
  if (before && after && metadata(before).uid != metadata(after).uid) {
    tell(before.get(), nullptr);
    tell(nullptr, after.get());
  } else {
    tell(before.get(), after.get());
  }
}

}  // namespace davit::kube::detail
