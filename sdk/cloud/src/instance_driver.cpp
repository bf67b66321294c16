#include <algorithm>
#include <cctype>
#include <set>

#include <davit/cloud/instance_driver.hpp>
#include <davit/core/text.hpp>

#include "direct_calls.hpp"

namespace davit {
namespace {

using owned::Part;
using owned::Progress;
using owned::Step;

constexpr const char* instance_kind = "instance";
constexpr const char* address_kind = "floating_ip";
/// One that the provider made and the cloud did not mark. Only `list_owned` shows it.
constexpr const char* unmarked_kind = "unmarked_instance";

Part part_of(const InstanceStatus& instance, const OwnerMark& mark) {
  return {.kind = instance_kind,
          .name = instance.name(),
          .id = instance.identifier().id,
          .handle = instance.identifier().provider_id(),
          .created = instance.fields().created,
          .deleting = instance.state() == InstanceState::deleting,
          .marked = instance.fields().owner == mark,
          .evidence = instance.fields().may_be_copy ? Part::Evidence::copy : Part::Evidence::none};
}

/// What stays of a name in a cloud that spells it in its own way, such as "web-1" for "Web_1".
std::string letters_of(std::string name) {
  std::erase_if(name, [](unsigned char one) { return std::ispunct(one) != 0 || one == ' '; });
  return text::to_lower(name);
}

/// A provider gives whatever bears the mark, which our own search may just have missed. Another
/// name betrays a copy, unless the instance is younger than `made_after`: then the cloud has
/// altered it.
Task<Step::Reply> refuse_copy(Task<Step::Reply> creation, std::string name, WallTime made_after) {
  DAVIT_CO_TRY(auto reply, co_await std::move(creation));
  const auto* part = std::get_if<Part>(&reply);
  if (part == nullptr) co_return reply;
  const bool fits = part->name.empty() || letters_of(part->name) == letters_of(name) ||
                    part->created.value_or(WallTime::max()) > made_after;
  if (fits && part->evidence != Part::Evidence::copy) co_return reply;
  co_return fail(Code::already_exists,
                 "instance {}, named '{}', bears the owner mark and is not known to be ours; "
                 "remove its mark, or delete it",
                 part->id, part->name);
}

std::string kind_name(ResourceKind kind) { return std::string(to_string(kind)); }

/// Providers that name parts name them after the instance, and may cut a long name.
std::string name_stem(const std::string& instance, const std::vector<PartName>& parts) {
  if (parts.empty()) return instance;
  return {instance.begin(), std::ranges::mismatch(instance, parts.front().name).in1};
}

bool is_recorded(const owned::Record& record, const std::string& id) {
  return std::ranges::count(record.parts, id, &owned::Entry::id) > 0;
}

/// Whether it has a part of this kind, and no request for the instance can have made another.
bool is_fully_recorded(const owned::Record& record, std::string_view kind) {
  bool has_one = false;
  for (const auto& entry : record.parts) {
    if (entry.kind == instance_kind && entry.attempts) return false;
    has_one = has_one || (entry.kind == kind && !entry.id.empty());
  }
  return has_one;
}

/// Whether it is as old as a recorded instance, and none of its kind is recorded. Release 0.1
/// recorded no part, and nobody copies one within seconds.
bool came_with_instance(const OwnedResource& part, const owned::Record& record) {
  bool as_old = false;
  for (const auto& entry : record.parts) {
    if (entry.kind == kind_name(part.kind) && !entry.id.empty()) return false;
    if (entry.kind != instance_kind || !entry.created || !part.created) continue;
    as_old = as_old || std::chrono::abs(*part.created - *entry.created) <= std::chrono::seconds(5);
  }
  return as_old;
}

Progress progress_of(const InstanceStatus& instance) {
  const auto& fields = instance.fields();
  auto state = Progress::State::inactive;
  if (fields.state == InstanceState::pending) state = Progress::State::in_progress;
  if (fields.state == InstanceState::running) state = Progress::State::done;
  if (fields.state == InstanceState::failed) state = Progress::State::failed;
  return {.state = state,
          .message = fmt::format("instance {} is {}{}{}", fields.identifier.id, fields.native_state,
                                 fields.fault.empty() ? "" : ": ", fields.fault)};
}

/// Whether the instance is known to have volumes, and none of them has this name.
bool has_other_volumes(std::string_view name, const owned::Record& record,
                       const std::map<std::string, OwnedResource>& parts,
                       const std::map<std::string, InstanceStatus>& instances) {
  std::vector<std::string_view> names;
  for (const auto& entry : record.parts) {
    if (entry.kind != kind_name(ResourceKind::volume)) continue;
    if (!entry.id.empty() || !entry.name.empty()) names.push_back(entry.name);
  }
  for (const auto& [id, part] : parts) {
    if (part.kind == ResourceKind::volume && instances.contains(part.attached_to)) {
      names.push_back(part.name);
    }
  }
  return !names.empty() && std::ranges::count(names, name) == 0;
}

}  // namespace

Task<void> adopt_instance(Cloud cloud, InstanceIdentifier id, owned::Record& record) {
  const auto is_open = [](const auto& one) { return one.state != owned::Entry::State::removed; };
  if (std::ranges::any_of(record.parts, is_open)) {
    co_return fail(Code::already_exists, "another instance has been asked for already");
  }
  DAVIT_CO_TRY(const auto lookup, co_await cloud.find(id));
  if (const auto* foreign = std::get_if<NotMine>(&lookup)) {
    co_return fail(Code::not_mine, "{}", foreign->reason);
  }
  const auto* instance = std::get_if<InstanceStatus>(&lookup);
  // A second spelling of an id would hide that two records name one instance.
  if (instance == nullptr || instance->identifier().id != id.id) {
    co_return fail(Code::not_found, "the cloud has no instance with the id '{}'", id.id);
  }
  if (const auto& mark = instance->fields().owner) {
    co_return fail(Code::already_exists, "instance {} bears the mark of another owner, {}/{}",
                   id.id, mark->cluster, mark->owner);
  }
  record = {
      .mark = record.mark, .scope = instance->scope(), .parts = {InstanceDriver::entry_of(id)}};
  record.parts.front().adopted = true;
  co_return ok();
}

owned::Entry InstanceDriver::entry_of(const InstanceIdentifier& id) {
  return {.kind = instance_kind,
          .id = id.id,
          .handle = id.provider_id(),
          .state = owned::Entry::State::present};
}

std::optional<InstanceStatus> InstanceDriver::status(const owned::Record& record) const {
  const auto* entry = record.find(instance_kind);
  const auto found = entry != nullptr ? instances_.find(entry->id) : instances_.end();
  if (found == instances_.end()) return std::nullopt;
  return found->second;
}

std::vector<owned::Kind> InstanceDriver::kinds() const {
  std::vector<owned::Kind> kinds{{.name = address_kind, .single = true},
                                 {.name = instance_kind, .single = true},
                                 {.name = unmarked_kind}};
  // Volumes go first. The cloud may be deleting them itself, and if one is seen detached and then
  // vanishes with no sign of its deletion, that costs the settle time.
  for (const auto kind : {ResourceKind::volume, ResourceKind::port, ResourceKind::other}) {
    kinds.push_back({.name = kind_name(kind), .dependent = true});
  }
  return kinds;
}

std::optional<std::vector<PartName>> InstanceDriver::part_names() const {
  const auto* owned = cloud_.caller()->capability<OwnedResources>();
  if (owned == nullptr) return std::vector<PartName>();
  auto spec = request_.spec;
  if (spec.name.empty() && instances_.size() == 1) spec.name = instances_.begin()->second.name();
  return spec.name.empty() ? std::nullopt : owned->parts_of(spec);
}

std::vector<owned::Slot> InstanceDriver::expected() const {
  std::vector<owned::Slot> slots{{instance_kind, request_.spec.name}};
  for (auto& [kind, name] : part_names().value_or(std::vector<PartName>())) {
    slots.push_back({kind_name(kind), std::move(name)});
  }
  return slots;
}

Task<owned::Observation> InstanceDriver::observe(owned::Record record, owned::Depth depth) {
  *this = InstanceDriver(cloud_, std::move(request_));
  owned::Observation seen;
  DAVIT_CO_CHECK(co_await look_up(record, depth, seen));
  if (depth == owned::Depth::lookup) co_return seen;
  DAVIT_CO_CHECK(co_await search_instances(record, seen));
  // A search by the whole mark may rely on an index, such as a tag, that an old instance lacks.
  if (depth == owned::Depth::removal && record.recovered && seen.parts.empty() &&
      seen.not_found.empty()) {
    const InstanceFilter by_cluster{.owner = OwnerMark{.cluster = record.mark.cluster}};
    DAVIT_CO_TRY(const auto listed, co_await cloud_.list(by_cluster));
    for (const auto& instance : listed) {
      if (instance.fields().owner == record.mark) note_listed(instance, record, seen);
    }
  }
  if (depth == owned::Depth::removal || !instances_.empty() || !record.parts.empty()) {
    DAVIT_CO_CHECK(co_await search_parts(record, seen));
  }
  co_return seen;
}

Task<void> InstanceDriver::look_up(const owned::Record& record, owned::Depth depth,
                                   owned::Observation& seen) {
  const bool removing = depth == owned::Depth::removal;
  for (const auto& entry : record.parts) {
    if (entry.kind != instance_kind || entry.id.empty() || !(removing || entry.is_kept())) continue;
    auto id = cloud_.read_provider_id(entry.handle).value_or(InstanceIdentifier{.id = entry.id});
    id.scope = record.scope;
    auto asking = removing ? cloud_.find_directly(id) : cloud_.find(id);
    DAVIT_CO_TRY(const auto lookup, co_await std::move(asking));
    if (const auto* foreign = std::get_if<NotMine>(&lookup)) {
      co_return fail(Code::not_mine, "{}", foreign->reason);
    }
    if (const auto* absent = std::get_if<Absent>(&lookup)) {
      seen.not_found[entry.id] = absent->reason;
      continue;
    }
    const auto& instance = std::get<InstanceStatus>(lookup);
    auto& part = seen.parts.emplace_back(part_of(instance, record.mark));
    part.id = entry.id;
    part.listed = false;
    if (entry.adopted) {
      part.marked = !instance.fields().owner;  // Whoever marks it has taken it.
      part.handle = entry.handle;
    }
    if (part.marked) instances_.emplace(entry.id, instance);
  }
  co_return ok();
}

Task<void> InstanceDriver::search_instances(const owned::Record& record, owned::Observation& seen) {
  const InstanceFilter by_mark{.owner = record.mark};
  DAVIT_CO_TRY(auto listed, co_await cloud_.list(by_mark));
  if (request_.unique_name && listed.empty() && record.parts.empty()) {
    const InstanceFilter by_name{.name = request_.spec.name,
                                 .owner = OwnerMark{.cluster = record.mark.cluster}};
    DAVIT_CO_TRY(listed, co_await cloud_.list(by_name));
  }
  for (const auto& instance : listed) {
    const auto part = part_of(instance, record.mark);
    const auto known = std::ranges::find(seen.parts, part.id, &Part::id);
    if (known != seen.parts.end()) {
      known->listed = true;
    } else if (part.marked) {
      note_listed(instance, record, seen);
    } else if (!part.deleting && part.name == request_.spec.name) {
      // The list may be stale.
      DAVIT_CO_TRY(const auto lookup, co_await cloud_.find_directly(instance.identifier()));
      if (std::holds_alternative<InstanceStatus>(lookup)) namesake_ = instance;
    }
  }
  co_return ok();
}

void InstanceDriver::note_listed(const InstanceStatus& instance, const owned::Record& record,
                                 owned::Observation& seen) {
  auto& part = seen.parts.emplace_back(part_of(instance, record.mark));
  if (letters_of(part.name) == letters_of(request_.spec.name)) part.name = request_.spec.name;
  // What is as old as a copy is not ours for that.
  if (part.evidence != Part::Evidence::copy || is_recorded(record, part.id)) {
    instances_.emplace(part.id, instance);
  }
}

Task<void> InstanceDriver::search_parts(const owned::Record& record, owned::Observation& seen) {
  const OwnerFilter filter{.cluster = record.mark.cluster, .owner = record.mark.owner};
  DAVIT_CO_TRY(auto listed, co_await detail::list_parts(cloud_.caller(), filter));
  for (auto& part : listed) {
    // A volume of ours into which a user has restored a backup is theirs now.
    const bool overwritten = !part.copy_of.empty() && is_recorded(record, part.id);
    if (overwritten || instances_.contains(part.id)) continue;
    if (!part.copy_of.empty()) part.name += fmt::format(" (a copy of {})", part.copy_of);
    parts_.emplace(part.id, std::move(part));
  }
  for (const auto& [id, part] : parts_) {
    const bool is_address = part.kind == ResourceKind::floating_ip;
    // What a spared copy holds is its user's too, and could not be deleted from under it.
    const auto holder = std::ranges::find(seen.parts, part.attached_to, &Part::id);
    const bool on_copy = holder != seen.parts.end() && holder->evidence == Part::Evidence::copy &&
                         !instances_.contains(holder->id);
    seen.parts.push_back(
        {.kind = part.kind == ResourceKind::instance ? unmarked_kind : kind_name(part.kind),
         .name = is_address ? "" : part.name,
         .id = part.id,
         .handle = is_address ? part.name : "",
         .created = part.created,
         .attached_to = part.attached_to,
         .goes_with_parent = part.kind == ResourceKind::volume,
         .deleting = part.deleting,
         .evidence = on_copy ? Part::Evidence::copy : evidence_for(part, record)});
  }
  co_return ok();
}

// A provider makes the instance last, or its parts with it. So a younger part is a copy.
Part::Evidence InstanceDriver::evidence_for(const OwnedResource& part,
                                            const owned::Record& record) const {
  using enum Part::Evidence;
  const bool attached = instances_.contains(part.attached_to);
  const auto names = part_names();
  const bool all_named = names && !request_.spec.machine_type.empty();
  const auto is_named = [&](const OwnedResource& one) {
    return all_named && std::ranges::count(*names, PartName{one.kind, one.name}) > 0;
  };
  // A name that is merely the instance's vouches for nothing.
  const bool vouched_for =
      part.name == request_.spec.name ? came_with_instance(part, record) : is_named(part);
  if (!part.copy_of.empty() || (part.may_be_copy && !attached && !vouched_for)) return copy;
  if (part.kind == ResourceKind::instance) return ours;
  const auto kind = kind_name(part.kind);
  if (part.kind == ResourceKind::floating_ip) {
    return attached || std::ranges::count(record.parts, kind, &owned::Entry::kind) == 0 ? ours
                                                                                        : none;
  }
  // Of the recorded instances the last, or else of the listed ones the oldest.
  std::optional<WallTime> made;
  bool follows_one = false;
  for (const auto& entry : record.parts) {
    if (entry.kind != instance_kind) continue;
    const auto found = instances_.find(entry.id);
    const auto created = found != instances_.end() ? found->second.fields().created : entry.created;
    made = std::max(made, created);
    follows_one = follows_one || (created && part.created > created);
  }
  const bool recorded = made.has_value();
  for (const auto& [id, instance] : instances_) {
    const auto created = instance.fields().created;
    if (!recorded && created && (!made || created < made)) made = created;
  }
  const bool misnamed = names && !attached && !part.name.empty() &&
                        !part.name.starts_with(name_stem(request_.spec.name, *names));
  // With neither a name nor a time to go by, what shows after its kind was recorded is a copy.
  if (!names && !part.created && is_fully_recorded(record, kind)) return none;
  if (!made || !part.created) return all_named || misnamed ? none : ours;
  const bool may_follow = attached || part.kind == ResourceKind::other;
  const auto slack = may_follow ? cloud_.caller()->settle_time() : Duration::zero();
  if (*part.created > *made + cloud_.caller()->settle_time()) return not_ours;
  if (*part.created > *made + slack) return none;
  // It may be a copy of the data of an instance that has since been replaced.
  if (follows_one && !attached && names && part.kind != ResourceKind::port) return none;
  if (!all_named) {
    // Where a mark is used again, a copy of an earlier instance's volume is the older.
    const bool stray = names && !attached &&
                       *part.created < *made - cloud_.caller()->settle_time() &&
                       has_other_volumes(part.name, record, parts_, instances_);
    return part.kind == ResourceKind::volume && (misnamed || stray) ? not_ours : ours;
  }
  // On EC2 all volumes have one name, and the image decides how many there are. A spare one that a
  // repeated request made is older than the instance, and nobody copies a port within a second.
  const bool is_spare = *part.created < *made || part.kind == ResourceKind::port;
  if (is_named(part)) return attached || is_spare ? ours : none;
  // It may have been renamed, if one of its kind is neither recorded nor listed by its name.
  std::set<std::string> known;
  for (const auto& entry : record.parts) {
    if (entry.kind == kind && !entry.id.empty()) known.insert(entry.id);
  }
  for (const auto& [id, other] : parts_) {
    if (other.kind == part.kind && is_named(other)) known.insert(id);
  }
  return std::ssize(known) < std::ranges::count(*names, part.kind, &PartName::kind) ? ours : none;
}

Result<std::variant<Progress, Step>> InstanceDriver::next(const owned::Record& record) {
  using Until = InstanceRequest::Until;
  const auto instance = status(record);
  if (!instance) {
    DAVIT_TRY(auto step, create_step(record.mark));
    // A first request cannot meet a recent copy, since there was no original.
    const bool first = std::ranges::count(record.parts, instance_kind, &owned::Entry::kind) == 0;
    const auto& caller = *cloud_.caller();
    const auto made_after =
        first ? caller.context().clock->wall_now() - caller.settle_time() : WallTime::max();
    step.send = [send = step.send, name = request_.spec.name, made_after] {
      return refuse_copy(send(), name, made_after);
    };
    return step;
  }
  auto progress = progress_of(*instance);
  if (request_.until == Until::created) progress.state = Progress::State::done;
  if (!progress.done() || request_.until == Until::created) return progress;

  const auto& addresses = instance->fields().addresses;
  bool addressed = std::ranges::any_of(
      addresses, [](const auto& one) { return IpAddress::parse(one.address).has_value(); });
  if (const auto& wanted = request_.floating_ip; wanted && !record.find(instance_kind)->adopted) {
    const auto own = IpAddress::parse(wanted->address);
    auto address = own ? own->to_string() : floating_ip_;
    for (const auto& entry : record.parts) {
      const bool current = entry.is_kept() || entry.state == owned::Entry::State::expected;
      if (address.empty() && entry.kind == address_kind && current) address = entry.handle;
    }
    addressed = std::ranges::count(addresses, address, &InstanceAddress::address) > 0;
    if (addressed) floating_ip_ = address;
    if (floating_ip_.empty()) return attach_step(instance->identifier(), record.mark, *wanted);
  }
  if (addressed || request_.until == Until::running) return progress;
  return Progress{.message = progress.message + ", and does not show its address yet"};
}

Result<Step> InstanceDriver::create_step(const OwnerMark& mark) {
  step_ = "create";
  const auto& caller = *cloud_.caller();
  DAVIT_CHECK(detail::check_supported(caller, request_.spec, request_.floating_ip));
  if (namesake_) {
    return fail(Code::already_exists,
                "instance {} is named '{}' already, and bears this cluster's mark with another "
                "owner; delete or rename it, or choose another name",
                namesake_->identifier().id, namesake_->name());
  }
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-capturing-lambda-coroutines): its step outlives it
  const auto send = [this, mark]() -> Task<Step::Reply> {
    DAVIT_CO_TRY(const auto creation,
                 co_await cloud_.caller()->capability<Provider>()->create(request_.spec, mark));
    if (const auto* pending = std::get_if<Pending>(&creation)) co_return *pending;
    const auto& instance = std::get<InstanceStatus>(creation);
    instances_.insert_or_assign(instance.identifier().id, instance);
    co_return part_of(instance, mark);
  };
  return Step{
      .operation = step_,
      .description = fmt::format("create instance '{}'", request_.spec.name),
      .makes = expected(),
      // With no `parts_of`, `Pending` or a refusal may have left anything, the instance too.
      .atomic = caller.offers<OwnedResources>() && part_names().has_value(),
      .send = send};
}

Result<Step> InstanceDriver::attach_step(InstanceIdentifier id, OwnerMark mark,
                                         FloatingIpSpec spec) {
  step_ = "attach_floating_ip";
  auto* addresses = cloud_.caller()->capability<FloatingIps>();
  if (addresses == nullptr) {
    return fail(Code::unsupported, "provider '{}' has no floating IPs", cloud_.provider_name());
  }
  if (!spec.address.empty() && !IpAddress::parse(spec.address)) {
    return fail(Code::invalid_argument, "'{}' is no IP address", spec.address);
  }
  Step step{.operation = step_,
            .description = fmt::format("attach a floating IP to instance '{}'", id.id),
            .atomic = false};
  if (spec.address.empty()) step.makes = {{address_kind}};
  // NOLINTNEXTLINE(cppcoreguidelines-avoid-capturing-lambda-coroutines): its step outlives it
  step.send = [this, addresses, id = std::move(id), mark = std::move(mark),
               spec = std::move(spec)]() -> Task<Step::Reply> {
    DAVIT_CO_TRY(const auto attachment, co_await addresses->attach_floating_ip(id, spec, mark));
    if (const auto* pending = std::get_if<Pending>(&attachment)) co_return *pending;
    floating_ip_ = std::get<IpAddress>(attachment).to_string();
    co_return Part{.handle = floating_ip_};
  };
  return step;
}

Task<bool> InstanceDriver::remove(Part part, OwnerMark mark, Scope scope) {
  const auto& caller = cloud_.caller();
  const auto instance = instances_.find(part.id);
  const bool is_instance = instance != instances_.end();
  const auto resource =
      is_instance ? OwnedResource{.id = part.id, .name = part.name, .owner = mark, .scope = scope}
                  : parts_.at(part.id);
  const auto* operation = is_instance ? "destroy" : "remove_owned";
  const bool adopted = is_instance && !instance->second.fields().owner;
  if (caller->offers<ConfirmedRemoval>() && !adopted) {
    co_return co_await caller->call(operation, CallKind::changing,
                                    &ConfirmedRemoval::remove_if_found, resource);
  }
  auto removal = is_instance ? detail::destroy_instance(caller, instance->second.identifier())
                             : caller->call(operation, CallKind::changing,
                                            &OwnedResources::remove_owned, resource);
  DAVIT_CO_CHECK(co_await std::move(removal));
  co_return true;
}

}  // namespace davit
