#include <algorithm>

#include <davit/cloud/instance_driver.hpp>
#include <davit/cloud/orphans.hpp>
#include <davit/cloud/owned/engine.hpp>
#include <davit/cloud/provider_caller.hpp>
#include <davit/core/text.hpp>

namespace davit {
namespace {

std::vector<Unowned> group_by_mark(std::vector<OwnedResource> resources) {
  std::map<OwnerMark, std::vector<OwnedResource>> by_mark;
  for (auto& resource : resources) by_mark[resource.owner].push_back(std::move(resource));
  std::vector<Unowned> groups;
  groups.reserve(by_mark.size());
  for (auto& [mark, marked] : by_mark) groups.emplace_back(mark, std::move(marked));
  return groups;
}

void add_parts(std::vector<Unowned>& groups, const MarkedParts& parts, const OwnerKind& kind,
               const Scope& scope) {
  std::map<OwnerMark, Unowned> by_mark;
  for (const auto& [mark, part] : parts) {
    for (auto& other : groups) {
      if (other.mark != mark) continue;
      std::erase_if(other.resources, [&id = part.id](const auto& one) { return one.id == id; });
    }
    auto& group = by_mark[mark];
    if (!group.driver) group = {.mark = mark, .driver = kind.make_driver()};
    group.kinds[part.id] = part.kind;
    group.resources.emplace_back(ResourceKind::other, part.id,
                                 part.handle.empty() ? part.name : part.handle, mark, scope,
                                 part.attached_to, part.created);
  }
  std::erase_if(groups, [](const Unowned& group) { return group.resources.empty(); });
  for (auto& [mark, group] : by_mark) groups.push_back(std::move(group));
}

Task<std::vector<Unowned>> list_marked(Cloud cloud, const std::vector<OwnerKind>& owners) {
  DAVIT_CO_TRY(auto resources, co_await cloud.list_owned(OwnerFilter()));
  auto groups = group_by_mark(std::move(resources));
  for (const auto& kind : owners) {
    if (!kind.list_parts) continue;
    DAVIT_CO_TRY(const auto scope, co_await cloud.scope());
    DAVIT_CO_TRY(const auto parts, co_await kind.list_parts());
    add_parts(groups, parts, kind, scope);
  }
  co_return groups;
}

/// It has no spec to name the volumes by, so it takes only those in its record and in `volumes`.
struct OrphanDriver final : InstanceDriver {
  explicit OrphanDriver(Cloud cloud) : InstanceDriver(std::move(cloud), {}) {}

  Task<owned::Observation> observe(owned::Record record, owned::Depth depth) override {
    DAVIT_CO_TRY(auto seen, co_await InstanceDriver::observe(std::move(record), depth));
    for (auto& part : seen.parts) {
      if (part.kind == to_string(ResourceKind::volume) && !volumes.contains(part.id)) {
        part.evidence = owned::Part::Evidence::copy;
      }
    }
    co_return seen;
  }

  std::set<std::string> volumes;
};

bool has_maker(const OwnedResource& resource, const std::vector<OwnerKind>& owners) {
  return std::ranges::any_of(owners, [&](auto& kind) { return kind.can_have_made(resource); });
}

/// A record with no part may yet come to this scope. An id outweighs a scope, since credentials
/// can show one resource under two.
bool is_elsewhere(const owned::Record& record, const Unowned& group) {
  return record.scope && std::ranges::any_of(record.parts, &owned::Entry::is_kept) &&
         std::ranges::none_of(group.resources, [&](const OwnedResource& one) {
           return one.scope == record.scope ||
                  std::ranges::count(record.parts, one.id, &owned::Entry::id) > 0;
         });
}

enum class Hold { none, here, elsewhere };

Hold hold_on(const Unowned& group, const Claims& claims) {
  bool claimed = false;
  bool elsewhere = false;
  for (const auto& mark : {group.mark, OwnerMark{.owner = group.mark.owner}}) {
    claimed = claimed || claims.marks.contains(mark);
    for (auto [at, end] = claims.records.equal_range(mark); at != end; ++at) {
      if (!is_elsewhere(at->second, group)) return Hold::here;
      elsewhere = true;
    }
  }
  if (elsewhere) return Hold::elsewhere;
  return claimed ? Hold::here : Hold::none;
}

/// Empty if this resource gives no reason to spare its group.
std::string reason_to_spare(const OwnedResource& resource, const Unowned& group,
                            const Claims& claims, Duration min_age, WallTime now) {
  const bool is_instance = resource.kind == ResourceKind::instance;
  const auto& instance = is_instance ? resource.id : resource.attached_to;
  if (const auto named = claims.instance_ids.find(instance); named != claims.instance_ids.end()) {
    return fmt::format("{} names instance {}", named->second, instance);
  }
  const auto namesake = claims.instance_names.find(text::to_lower(short_name_of(resource.name)));
  if (is_instance && namesake != claims.instance_names.end()) {
    return fmt::format("{} has the name of instance {}", namesake->second, instance);
  }
  const auto subject = fmt::format("{} {}", group.kind_of(resource), resource.id);
  const bool is_part = group.kinds.contains(resource.id);
  for (const auto& name : {resource.id, resource.name}) {
    const auto named = claims.part_names.find(name);
    if (is_part && named != claims.part_names.end()) {
      return fmt::format("{} names {}", named->second, subject);
    }
  }
  if (!instance.empty() && std::ranges::count(group.resources, instance, &OwnedResource::id) == 0) {
    return fmt::format("{} is attached to {}{}, which is not listed with this mark", subject,
                       is_part ? "" : "instance ", instance);
  }
  if (min_age <= Duration::zero()) return {};
  // A cloud may date only some kinds of part. Those then speak for the rest.
  const auto is_dated = [](const OwnedResource& one) { return one.created.has_value(); };
  if (std::ranges::none_of(group.resources, is_dated)) {
    return fmt::format("the age of {} is unknown", subject);
  }
  if (!resource.created || now - *resource.created >= min_age) return {};
  return fmt::format("{} is younger than {}", subject, format_duration(min_age));
}

std::string reason_to_spare(const Unowned& group, const std::vector<OwnerKind>& owners,
                            const Claims& claims, Duration min_age, WallTime now) {
  const auto cluster = claims.clusters.find(group.mark.cluster);
  if (cluster == claims.clusters.end()) {
    return fmt::format("nothing here has the cluster id {}", group.mark.cluster);
  }
  if (!cluster->second.empty()) return cluster->second;
  // The oldest instance speaks for the others, and for the parts.
  const auto& main = *std::ranges::min_element(group.resources, {}, [](const OwnedResource& one) {
    return std::pair(one.kind != ResourceKind::instance, one.created);
  });
  if (!has_maker(main, owners)) {
    return fmt::format("no known kind of owner can have made {} {}, named '{}'",
                       group.kind_of(main), main.id, main.name);
  }
  for (const auto& resource : group.resources) {
    auto reason = reason_to_spare(resource, group, claims, min_age, now);
    if (!reason.empty()) return reason;
  }
  return {};
}

/// Moves out of `group` what the engine would not take for ours if it had lost its record.
Task<Unowned> take_copies(Cloud cloud, const std::vector<OwnerKind>& owners, Unowned& group) {
  const owned::Engine engine(cloud);
  owned::Record record{.mark = group.mark, .recovered = true};
  const auto driver = std::make_shared<OrphanDriver>(cloud);
  for (const auto& one : group.resources) {
    if (one.kind != ResourceKind::volume) continue;
    if (!one.attached_to.empty() || has_maker(one, owners)) driver->volumes.insert(one.id);
  }
  DAVIT_CO_CHECK(co_await engine.ensure_removed(driver, record, nullptr));
  Unowned copies{.mark = group.mark};
  std::vector<std::string> ids;
  for (auto& resource : std::exchange(group.resources, {})) {
    const bool ours = std::ranges::count(record.parts, resource.id, &owned::Entry::id) > 0;
    if (!ours) ids.push_back(resource.id);
    (ours ? group : copies).resources.push_back(std::move(resource));
  }
  copies.spared_because = fmt::format("{} may be a user's copy", text::join(ids, ", "));
  co_return copies;
}

Task<void> remove_group(Cloud cloud, Unowned group, Duration patience, Result<void>& outcome) {
  owned::Record record{.mark = group.mark, .scope = group.resources.front().scope};
  for (const auto& resource : group.resources) {
    record.parts.push_back({.kind = group.kind_of(resource),
                            .name = resource.name,
                            .id = resource.id,
                            .state = owned::Entry::State::present});
  }
  const owned::Engine engine(cloud);
  const owned::WaitOptions options{.timeout = patience};
  const auto driver = group.driver ? group.driver : std::make_shared<OrphanDriver>(cloud);
  auto removed = co_await engine.remove_and_wait(driver, record, owned::save_nowhere, options);
  if (!removed) outcome = fail(removed.error().within("orphans are left"));
  co_return ok();
}

}  // namespace

bool is_named_after_owner(const OwnedResource& resource,
                          const std::function<bool(const std::string&)>& is_owners_name) {
  if (resource.kind == ResourceKind::instance) return is_owners_name(resource.name);
  if (resource.kind != ResourceKind::volume || resource.name.empty()) return true;
  auto start = resource.name;
  while (!start.empty() && !is_owners_name(start)) start.pop_back();
  return !start.empty();
}

Task<std::vector<Unowned>> find_unowned(Cloud cloud, std::vector<OwnerKind> owners,
                                        OrphanOptions options) {
  // The cloud goes first: an owner stores its id before it creates, so the later list has it.
  DAVIT_CO_TRY(auto groups, co_await list_marked(cloud, owners));
  Claims claims;
  for (const auto& kind : owners) {
    if (!kind.add_claims) continue;
    const auto read = co_await kind.add_claims(claims);
    if (read) continue;
    co_return fail(read.error().within("the owners cannot be read, so nothing counts as orphaned"));
  }
  for (const auto& id : options.cluster_ids) claims.clusters[id].clear();

  const auto now = cloud.caller()->context().clock->wall_now();
  std::vector<Unowned> unowned;
  for (auto& group : groups) {
    const auto hold = hold_on(group, claims);
    if (hold == Hold::here) continue;
    group.spared_because = reason_to_spare(group, owners, claims, options.min_age, now);
    // Tools copy resources between regions and projects, with their names and marks.
    if (hold == Hold::elsewhere && group.is_orphaned()) {
      group.spared_because =
          "its owner has its resources in another scope, so this is your copy or a restore left it";
    }
    Unowned copies;
    if (group.is_orphaned() && !group.driver) {
      DAVIT_CO_TRY(copies, co_await take_copies(cloud, owners, group));
    }
    if (!group.resources.empty()) unowned.push_back(std::move(group));
    if (!copies.resources.empty()) unowned.push_back(std::move(copies));
  }
  co_return unowned;
}

Task<void> remove_orphans(Cloud cloud, std::vector<Unowned> unowned, Duration patience) {
  Result<void> outcome;
  std::vector<Task<void>> removals;
  for (auto& group : unowned) {
    if (!group.is_orphaned() || group.resources.empty()) continue;
    removals.push_back(remove_group(cloud, std::move(group), patience, outcome));
  }
  DAVIT_CO_CHECK(co_await run_all(std::move(removals)));
  co_return outcome;
}

}  // namespace davit
