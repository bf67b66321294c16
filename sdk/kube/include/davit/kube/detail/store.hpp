#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <davit/kube/object.hpp>

// For `Cache`. Not part of the stable API.
namespace davit::kube::detail {

/// A cache's contents: objects of any one type, their indexes, and who hears of changes.
class Store {
 public:
  using Entry = std::shared_ptr<const void>;
  using Entries = std::map<ObjectKey, Entry>;
  using MetadataOf = const ObjectMeta& (*)(const void*);
  using IndexValues = std::function<std::vector<std::string>(const void*)>;
  using Handler = std::function<void(const void*, const void*)>;

  explicit Store(MetadataOf metadata_of) : metadata_of_(metadata_of) {}

  [[nodiscard]] const ObjectMeta& metadata(const Entry& entry) const {
    return metadata_of_(entry.get());
  }
  [[nodiscard]] const Entries& entries() const { return entries_; }
  [[nodiscard]] Entry find(const ObjectKey& key) const;
  [[nodiscard]] std::vector<ObjectKey> indexed(std::string_view index,
                                               std::string_view value) const;

  void add_index(std::string name, IndexValues values_of);
  void on_change(Handler handler) { handlers_.push_back(std::move(handler)); }

  // In these two, an entry that is already held is no change.

  /// A null `entry` removes the object.
  void set(const ObjectKey& key, const Entry& entry);
  void replace(Entries entries);

 private:
  struct Index {
    IndexValues values_of;
    /// Each value with the key of an object that has it.
    std::set<std::pair<std::string, ObjectKey>> filed;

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
