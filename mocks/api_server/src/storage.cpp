#include "storage.hpp"

#include <algorithm>
#include <stdexcept>

#include "fields.hpp"
#include "selector.hpp"

namespace davit::testing::api {
namespace {

constexpr std::size_t max_changes_kept = 20'000;

std::string path_of_table(const Table& table) {
  return fmt::format("{}/{}", table.resource().api_version(), table.resource().plural);
}

}  // namespace

json::Object Stored::object() const { return parse_object(text).value_or(json::Object()); }

std::string position_of(const kube::ObjectKey& key) { return key.ns + "/" + key.name; }

StoredPointer Table::find(const kube::ObjectKey& key) const {
  const auto found = objects_.find(position_of(key));
  return found == objects_.end() ? nullptr : found->second;
}

void Table::scan(Version version, const std::string& after,
                 const std::function<bool(const Stored&)>& visit) const {
  // What has changed since is overlaid with its state before its first change.
  std::map<std::string, StoredPointer> earlier;
  for (auto change = first_change_after(version); change != history_.end(); ++change) {
    earlier.emplace(position_of((change->after ? change->after : change->before)->key),
                    change->before);
  }
  auto current = objects_.upper_bound(after);
  auto past = earlier.upper_bound(after);
  while (current != objects_.end() || past != earlier.end()) {
    const Stored* next = nullptr;
    if (past == earlier.end() || (current != objects_.end() && current->first < past->first)) {
      next = (current++)->second.get();
    } else {
      if (current != objects_.end() && current->first == past->first) ++current;
      next = (past++)->second.get();
    }
    if (next != nullptr && !visit(*next)) return;
  }
}

Table::History::const_iterator Table::first_change_after(Version version) const {
  return std::ranges::upper_bound(history_, version, {}, &Change::version);
}

void Table::apply(Change change) {
  if (change.after) {
    objects_[position_of(change.after->key)] = change.after;
  } else {
    objects_.erase(position_of(change.before->key));
  }
  history_.push_back(std::move(change));
  if (history_.size() > max_changes_kept) {
    forgotten_through_ = history_.front().version;
    history_.pop_front();
  }
  stirred_.notify_all();
}

void Table::reset(Objects objects) {
  objects_ = std::move(objects);
  history_.clear();
  forgotten_through_ = 0;
}

Storage::Storage(Context context) : context_(std::move(context)) {
  for (const auto& kind : built_in_kinds) install(kind);
}

void Storage::install(const Kind& kind) {
  const auto& resource = kind.resource;
  if (table(resource.group, resource.version, resource.plural) == nullptr) {
    tables_.emplace_back(kind);
  }
}

Table* Storage::table(std::string_view group, std::string_view version, std::string_view plural) {
  const auto found = std::ranges::find_if(tables_, [&](const Table& table) {
    const auto& resource = table.resource();
    return resource.plural == plural && resource.group == group && resource.version == version;
  });
  return found == tables_.end() ? nullptr : &*found;
}

Table& Storage::table(const kube::Resource& resource) {
  if (auto* found = table(resource.group, resource.version, resource.plural)) return *found;
  throw std::runtime_error(fmt::format("the API server has no {} in {}; install them first",
                                       resource.plural, resource.api_version()));
}

StoredPointer Storage::put(Table& table, json::Object object) {
  child(object, "metadata")["resourceVersion"] = std::to_string(++version_);
  auto stored = std::make_shared<Stored>();
  stored->key = {.name = text_at(object, "metadata.name"),
                 .ns = text_at(object, "metadata.namespace")};
  stored->labels = string_map_at(object, "metadata.labels");
  for (const auto field : selectable_fields(table.resource())) {
    stored->fields.emplace(field, text_at(object, field));
  }
  for (const auto& owner : objects_at(object, "metadata.ownerReferences")) {
    stored->owner_uids.push_back(text_at(owner, "uid"));
  }
  stored->deleting = value_at(object, "metadata.deletionTimestamp") != nullptr;
  if (collects_garbage_ && has_lost_an_owner(*stored)) collection_due_ = true;
  stored->text = json::write(std::move(object));
  table.apply({.version = version_,
               .time = context_.clock->now(),
               .before = table.find(stored->key),
               .after = stored});
  return stored;
}

void Storage::erase(Table& table, const kube::ObjectKey& key) {
  const auto before = table.find(key);
  if (collects_garbage_) {
    deleted_.insert(text_at(before->object(), "metadata.uid"));
    collection_due_ = true;
  }
  table.apply({.version = ++version_, .time = context_.clock->now(), .before = before});
}

bool Storage::has_lost_an_owner(const Stored& object) const {
  return std::ranges::any_of(object.owner_uids,
                             [this](const auto& uid) { return was_deleted(uid); });
}

bool Storage::can_resume(const Table& table, Version version) const {
  return version >= compacted_at_ && table.remembers(version);
}

Storage::Contents Storage::contents() const {
  Contents contents{.version = version_, .deleted = deleted_};
  for (const auto& table : tables_) contents.tables[path_of_table(table)] = table.objects();
  return contents;
}

void Storage::restore(Contents contents) {
  for (auto& table : tables_) table.reset(std::move(contents.tables[path_of_table(table)]));
  deleted_ = std::move(contents.deleted);
  version_ = contents.version;
  compacted_at_ = contents.version;
  close_watches();
}

void Storage::set_watch_delay(Duration delay) {
  watch_delay_ = delay;
  stir_watches();
}

void Storage::close_watches() {
  ++watch_epoch_;
  stir_watches();
}

void Storage::stir_watches() const {
  for (const auto& table : tables_) table.stirred().notify_all();
}

}  // namespace davit::testing::api
