#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <davit/core/context.hpp>
#include <davit/core/sync.hpp>

#include "kinds.hpp"

namespace davit::testing::api {

using Version = std::uint64_t;

/// One version of an object. It is kept as text, which is compact and what readers want.
struct Stored {
  kube::ObjectKey key;
  std::string text;
  kube::StringMap labels;
  /// What field selectors can ask for, beside the key.
  kube::StringMap fields;
  std::vector<std::string> owner_uids;
  bool deleting = false;

  [[nodiscard]] json::Object object() const;
};
using StoredPointer = std::shared_ptr<const Stored>;

/// `before` is null for a creation and `after` for a deletion.
struct Change {
  Version version = 0;
  TimePoint time;
  StoredPointer before;
  StoredPointer after;
};

/// Where an object sorts in a list: "namespace/name".
std::string position_of(const kube::ObjectKey& key);

/// The objects of one resource, and their latest changes.
class Table {
 public:
  using History = std::deque<Change>;
  /// By position.
  using Objects = std::map<std::string, StoredPointer>;

  explicit Table(const Kind& kind) : kind_(kind) {}

  [[nodiscard]] const Kind& kind() const { return kind_; }
  [[nodiscard]] const kube::Resource& resource() const { return kind_.resource; }
  /// Null if there is none.
  [[nodiscard]] StoredPointer find(const kube::ObjectKey& key) const;

  /// Visits the objects past the position `after` as they were at `version`, while `visit` is true.
  void scan(Version version, const std::string& after,
            const std::function<bool(const Stored&)>& visit) const;

  /// Whether every change after `version` is still known.
  [[nodiscard]] bool remembers(Version version) const { return version >= forgotten_through_; }
  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] History::const_iterator first_change_after(Version version) const;
  /// Rung for each change, and for whatever else a watch must look at.
  [[nodiscard]] const Signal& stirred() const { return stirred_; }

  void apply(Change change);

  [[nodiscard]] const Objects& objects() const { return objects_; }
  /// Holds these and no history.
  void reset(Objects objects);

 private:
  Kind kind_;
  Objects objects_;
  History history_;
  Version forgotten_through_ = 0;
  Signal stirred_;
};

/// Every table, under one sequence of versions.
class Storage {
 public:
  struct Contents {
    Version version = 0;
    /// By group, version and plural.
    std::map<std::string, Table::Objects> tables;
    std::set<std::string> deleted;
  };

  explicit Storage(Context context);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const std::list<Table>& tables() const { return tables_; }
  [[nodiscard]] Version version() const { return version_; }

  void install(const Kind& kind);
  /// Null if it is not served.
  Table* table(std::string_view group, std::string_view version, std::string_view plural);
  /// Throws if it is not served.
  Table& table(const kube::Resource& resource);

  /// Stores `object` under a new version.
  StoredPointer put(Table& table, json::Object object);
  void erase(Table& table, const kube::ObjectKey& key);

  void set_collects_garbage(bool collects) { collects_garbage_ = collects; }
  /// Only deletions made while it collects garbage are remembered.
  [[nodiscard]] bool was_deleted(const std::string& uid) const { return deleted_.contains(uid); }
  [[nodiscard]] bool has_lost_an_owner(const Stored& object) const;
  /// Whether a write since the last call may have left garbage.
  bool take_collection_due() { return std::exchange(collection_due_, false); }

  /// Whether a list or a watch can still resume from `version`.
  [[nodiscard]] bool can_resume(const Table& table, Version version) const;
  void compact() { compacted_at_ = ++version_; }

  [[nodiscard]] Contents contents() const;
  /// Ends every watch too.
  void restore(Contents contents);

  [[nodiscard]] Duration watch_delay() const { return watch_delay_; }
  void set_watch_delay(Duration delay);
  /// A watch ends when this is no longer what it began with.
  [[nodiscard]] std::uint64_t watch_epoch() const { return watch_epoch_; }
  void close_watches();

 private:
  void stir_watches() const;

  Context context_;
  std::list<Table> tables_;
  Version version_ = 1;
  Version compacted_at_ = 0;
  Duration watch_delay_{};
  std::uint64_t watch_epoch_ = 0;
  bool collects_garbage_ = false;
  bool collection_due_ = false;
  std::set<std::string> deleted_;
};

}  // namespace davit::testing::api
