#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <davit/kube/object.hpp>

namespace davit::kube::detail {

/// A cache's contents: objects of any one type, their indexes, and who hears of changes.
class Store {
 public:
  using Entry = std::shared_ptr<const void>;
  using Entries = std::map<ObjectKey, Entry>;
  using MetadataOf = std::function<const ObjectMeta&(const void*)>;
  using IndexValues = std::function<std::vector<std::string>(const void*)>;
  using Handler = std::function<void(const void*, const void*)>;

  explicit Store(MetadataOf metadata_of) : metadata_of_(std::move(metadata_of)) {}

  [[nodiscard]] const Entries& entries() const { return entries_; }
  [[nodiscard]] Entry find(const ObjectKey& key) const;
  [[nodiscard]] std::vector<Entry> indexed(std::string_view index, std::string_view value) const;

  void add_index(std::string name, IndexValues values_of);
  void on_change(Handler handler) { handlers_.push_back(std::move(handler)); }

  /// A null `entry` removes the object.
  void set(const ObjectKey& key, const Entry& entry);
  /// An entry that is already held is no change.
  void replace(Entries entries);

 private:
  struct Index {
    IndexValues values_of;
    std::map<std::string, std::set<ObjectKey>, std::less<>> keys;

    void refile(const ObjectKey& key, const void* before, const void* after);
  };

  void reindex(const ObjectKey& key, const Entry& before, const Entry& after);
  void announce(const Entry& before, const Entry& after) const;

  MetadataOf metadata_of_;
  Entries entries_;
  std::map<std::string, Index, std::less<>> indexes_;
  /// A list, since a handler may add another.
  std::list<Handler> handlers_;
};

}  // namespace davit::kube::detail
