#include "known_servers.hpp"

#include <algorithm>
#include <set>

#include <davit/core/text.hpp>

namespace davit::openstack {
namespace {

using NameViews = std::vector<std::string_view>;

/// A bracket expression for what the names have at this place, in any letter case. Empty if one has
/// ended, or has a character that Python and the databases may not all read alike.
std::string characters_at(const NameViews& names, std::size_t at) {
  std::set<char, std::greater<>> found;  // So that "-" comes last, where it is no range.
  for (const auto name : names) {
    if (at >= name.size()) return "";
    const char c = name[at];
    if (!text::is_alphanumeric(c) && c != '-' && c != '.' && c != '_') return "";
    found.insert({text::as_lower(c), text::as_upper(c)});
  }
  return '[' + std::string(found.begin(), found.end()) + ']';
}

/// Adds a regular expression that all the names match, and few others do. It cannot list them,
/// since Nova escapes "|" for MySQL.
void add_name_filter(const NameViews& names, ListFilter& filter) {
  constexpr std::size_t longest_pattern = 500;
  std::string pattern = "^";
  std::size_t at = 0;
  for (; !names.empty() && pattern.size() < longest_pattern; ++at) {
    const auto characters = characters_at(names, at);
    if (characters.empty()) break;
    pattern += characters;
  }
  if (at == 0) return;
  if (std::ranges::all_of(names, [&](auto name) { return name.size() == at; })) pattern += '$';
  filter.emplace_back("name", std::move(pattern));
}

}  // namespace

void KnownServers::note(const ServerRecord& server, TimePoint now) {
  if (now >= next_sweep_) {
    std::erase_if(servers_, [](const auto& entry) { return !entry.second.seen; });
    for (auto& [hash, known] : servers_) known.seen = false;
    next_sweep_ = now + std::chrono::minutes(30);
  }
  if (server.partial) return;
  servers_[std::hash<std::string>()(server.id)] = {
      .name = server.name, .stopped = server.status == "SHUTOFF", .seen = true};
}

std::vector<FilteredBatch> KnownServers::select(LookupBatch batch) const {
  FilteredBatch named{.batch = {.names = std::move(batch.names)}};
  FilteredBatch stopped{.filter = {{"status", "SHUTOFF"}}};
  FilteredBatch unknown;
  NameViews names(named.batch.names.begin(), named.batch.names.end());
  NameViews stopped_names;
  for (auto& id : batch.ids) {
    const auto found = servers_.find(std::hash<std::string>()(id));
    if (found == servers_.end()) {
      unknown.batch.ids.push_back(std::move(id));
      continue;
    }
    (found->second.stopped ? stopped : named).batch.ids.push_back(std::move(id));
    (found->second.stopped ? stopped_names : names).emplace_back(found->second.name);
  }
  add_name_filter(names, named.filter);
  add_name_filter(stopped_names, stopped.filter);
  std::vector<FilteredBatch> selections;
  for (auto* one : {&named, &stopped, &unknown}) selections.push_back(std::move(*one));
  return selections;
}

}  // namespace davit::openstack
