#include <set>

#include <davit/core/text.hpp>

#include "../marks.hpp"
#include "memory.hpp"
#include "read.hpp"

namespace davit::openstack::balancer {
namespace {

using owned::Depth;
using owned::Entry;

/// Anybody who may edit the Service can edit its record. So an id there only says where to look,
/// and a part must also bear the mark, or upstream's name for this very Service.
class PartReader {
 public:
  PartReader(Source source, Seen& seen, const owned::Record& record, Depth depth)
      : source_(std::move(source)), seen_(&seen), record_(&record), depth_(depth) {}

  Task<void> read() {
    DAVIT_CO_CHECK(co_await fetch_balancers());
    DAVIT_CO_CHECK(co_await follow_earlier_mark());
    DAVIT_CO_CHECK(co_await sort_balancers());
    DAVIT_CO_CHECK(co_await note_missing_balancers());
    // While a balancer is busy, or is what a removal waits for, one request a look is enough.
    const bool waiting =
        removing() ? !seen_->spares.empty() : seen_->current && seen_->current->is_busy();
    const bool all_deleting = std::ranges::all_of(seen_->spares, &Balancer::is_deleting);
    if (!waiting || (removing() && !all_deleting)) DAVIT_CO_CHECK(co_await read_addresses());
    const bool may_have_group =
        removing() || has_entry(group_kind) || (seen_->settings.manage_groups && seen_->current);
    if (record_->recovered || (may_have_group && !waiting)) DAVIT_CO_CHECK(co_await read_groups());
    co_return ok();
  }

 private:
  [[nodiscard]] bool removing() const { return depth_ == Depth::removal; }
  [[nodiscard]] const Identity& who() const { return seen_->who; }
  [[nodiscard]] const Entry* entry_of(const std::string& id) const {
    return with_id(record_->parts, id);
  }
  [[nodiscard]] bool is_kept(const std::string& id) const {
    return entry_of(id) != nullptr && entry_of(id)->is_kept();
  }
  [[nodiscard]] bool has_entry(std::string_view kind) const {
    return std::ranges::any_of(record_->parts, [&](const Entry& entry) {
      return entry.kind == kind && entry.state != Entry::State::removed;
    });
  }
  /// Whether a request of ours can have made one that the record lacks.
  [[nodiscard]] bool may_have_unrecorded(std::string_view kind, bool even_if_answered) const {
    return std::ranges::any_of(record_->parts, [&](const Entry& entry) {
      const auto& attempts = entry.attempts;
      return entry.kind == kind &&
             (entry.state == Entry::State::duplicate ||
              (attempts && (even_if_answered || attempts->unsettled || attempts->doubted)));
    });
  }
  /// The status is the one thing that a user cannot edit.
  [[nodiscard]] bool is_published(const std::string& address) const {
    return std::ranges::any_of(seen_->spec.published, [&](const std::string& published) {
      return published == address || published.starts_with(address + ".");
    });
  }
  /// The recorded one first, and then the oldest, as the engine chooses.
  template <class T>
  void sort_by_preference(std::vector<T>& parts) const {
    std::ranges::sort(parts, {}, [&](const T& part) {
      return std::tuple(!is_kept(part.id), part.created.value_or(WallTime::max()), part.id);
    });
  }

  // Balancers.

  Task<void> search_by_name(std::string name) {
    const auto has_name = [&](const Balancer& one) { return name.empty() || one.name == name; };
    DAVIT_CO_TRY(const auto listed,
                 co_await source_.list<Balancer>(has_name, name.empty() ? "" : "name", {name}));
    for (const auto& balancer : listed) balancers_.emplace(balancer.id, balancer);
    co_return ok();
  }

  Task<void> fetch_balancer(std::string id) {
    if (id.empty() || balancers_.contains(id) || missing_.contains(id)) co_return ok();
    auto found = co_await source_.find<Balancer>(id);
    // An annotation that names another project's must not hold up a removal.
    if (!found && found.error().code == Code::permission_denied && removing() && !is_kept(id)) {
      co_return ok();
    }
    DAVIT_CO_TRY(auto balancer, std::move(found));
    if (balancer) balancers_.emplace(id, *std::move(balancer));
    if (!balancer) missing_.insert(id);
    co_return ok();
  }

  Task<void> fetch_balancers() {
    const auto* kept = record_->find(load_balancer_kind);
    const bool search = depth_ != Depth::lookup && may_have_unrecorded(load_balancer_kind, true);
    if (search) DAVIT_CO_CHECK(co_await search_by_name(who().name));
    for (const auto& entry : record_->parts) {
      if (entry.kind != load_balancer_kind || entry.id.empty()) continue;
      if (entry.state != Entry::State::removed) {
        DAVIT_CO_CHECK(co_await fetch_balancer(entry.id));
      } else if (entry.name == who().name && !entry.name.empty()) {
        // It is ours by name, so the search shows it for as long as its deletion takes.
        if (search && !balancers_.contains(entry.id)) missing_.insert(entry.id);
      } else if (kept == nullptr) {
        DAVIT_CO_CHECK(co_await fetch_balancer(entry.id));
      }
    }
    DAVIT_CO_CHECK(co_await fetch_balancer(seen_->settings.balancer_id));
    const bool any = std::ranges::any_of(balancers_, [&](const auto& one) {
      return share_in(one.second, who(), is_kept(one.first)).joined;
    });
    if (!search && (!any || (kept != nullptr && missing_.contains(kept->id)))) {
      DAVIT_CO_CHECK(co_await search_by_name(who().name));
    }
    if (!any && record_->recovered && !who().old_name.empty()) {
      DAVIT_CO_CHECK(co_await search_by_name(who().old_name));
    }
    co_return ok();
  }

  Task<void> read_floating_ip(SeenBalancer& balancer) {
    const auto& port = balancer.port_id;
    if (port.empty() || balancer.is_v6()) co_return ok();
    if (!addresses_by_port_.contains(port)) {
      const auto is_on_port = [&](const FloatingIpRecord& one) { return one.port == port; };
      DAVIT_CO_TRY(addresses_by_port_[port],
                   co_await source_.list<FloatingIpRecord>(is_on_port, "port_id", {port}));
    }
    for (const auto& address : addresses_by_port_[port]) balancer.floating_ip = address;
    co_return ok();
  }

  Task<bool> has_published_address(SeenBalancer& balancer) {
    if (seen_->spec.published.empty()) co_return false;
    DAVIT_CO_CHECK(co_await read_floating_ip(balancer));
    co_return (balancer.floating_ip && is_published(balancer.floating_ip->address)) ||
        (balancer.address && is_published(balancer.address->to_string()));
  }

  /// Names are not unique, and another cluster may have ours.
  Task<bool> may_take_by_name(SeenBalancer& balancer) {
    if (!record_->recovered || balancer.is_deleting() || !seen_->settings.balancer_id.empty()) {
      co_return false;
    }
    const auto is_address = [](const auto& text) { return IpAddress::parse(text).has_value(); };
    if (balancer.name == who().old_name ||
        std::ranges::none_of(seen_->spec.published, is_address)) {
      co_return true;
    }
    co_return co_await has_published_address(balancer);
  }

  /// The Service was served by this balancer when the cluster had another name.
  Task<void> follow_renaming(SeenBalancer& balancer) {
    auto earlier = who();
    earlier.name = earlier_name_on(balancer, who());
    if (earlier.name.empty() || balancer.share.joined) co_return ok();
    DAVIT_CO_TRY(const bool served, co_await has_published_address(balancer));
    // A removal deletes the address first.
    const bool proven = served || (removing() && entry_of(balancer.id) != nullptr &&
                                   !balancer.floating_ip && !seen_->spec.published.empty());
    if (!proven) co_return ok();
    balancer.share = share_in(balancer, earlier, false);
    seen_->needs_mark = balancer.share.joined;
    co_return ok();
  }

  /// A Service that was restored keeps its old mark in its record, and may lose that record later.
  Task<void> follow_earlier_mark() {
    std::optional<OwnerMark> earlier;
    for (const auto& [id, fetched] : balancers_) {
      SeenBalancer balancer{fetched, share_in(fetched, who(), is_kept(id))};
      if (balancer.share.marked) co_return ok();
      const auto claim = balancer.share.foreign;
      if (!claim || claim->mark.cluster != who().mark.cluster) continue;
      DAVIT_CO_TRY(const bool served, co_await has_published_address(balancer));
      if (served || entry_of(id) != nullptr) earlier = claim->mark;
    }
    if (earlier) seen_->who.mark = *earlier;
    co_return ok();
  }

  Task<void> sort_balancers() {
    const auto& named_id = seen_->settings.balancer_id;
    std::vector<SeenBalancer> own;
    Strings by_name;
    for (const auto& [id, fetched] : balancers_) {
      SeenBalancer balancer{fetched, share_in(fetched, who(), is_kept(id))};
      if (id == named_id) DAVIT_CO_CHECK(co_await follow_renaming(balancer));
      // A second one that joins the record would count as a duplicate.
      const auto* kept = record_->find(load_balancer_kind);
      const bool is_second = kept != nullptr && kept->id != id && balancers_.contains(kept->id);
      bool ours = balancer.share.marked || entry_of(id) != nullptr ||
                  (id == named_id && !is_second && !balancer.is_deleting());
      if (!ours && balancer.share.joined) {
        DAVIT_CO_TRY(ours, co_await may_take_by_name(balancer));
        if (ours) by_name.push_back(id);
      }
      if (ours && balancer.share.joined) {
        own.push_back(std::move(balancer));
      } else if (id == named_id && !removing() && !balancer.is_deleting()) {
        seen_->target = std::move(balancer);
      }
    }
    if (own.size() > by_name.size()) {
      std::erase_if(own, [&](const SeenBalancer& one) { return has(by_name, one.id); });
    } else if (by_name.size() > 1) {
      co_return fail(Code::ambiguous,
                     "load balancers {} have the Service's name; set {} to its own",
                     text::join(by_name, " and "), annotation("load-balancer-id"));
    }
    sort_by_preference(own);
    for (auto& balancer : own) {
      const bool usable =
          entry_of(balancer.id) != nullptr ? is_kept(balancer.id) : !balancer.is_deleting();
      if (removing() || (seen_->target && usable)) DAVIT_CO_CHECK(co_await count_others(balancer));
      if (!removing() && !seen_->current && usable) {
        seen_->current = std::move(balancer);
      } else {
        seen_->spares.push_back(std::move(balancer));
      }
    }
    co_return removing() ? ok() : check_annotation();
  }

  /// For a balancer that is about to be left, since the last to leave deletes it.
  Task<void> count_others(SeenBalancer& balancer) {
    auto& share = balancer.share;
    if (balancer.is_broken()) {
      // It takes no tag off, so it goes once all of its Services are leaving.
      const auto& client = source_.client();
      auto& memory = Memory::of(client);
      memory.service(who().mark, client.clock().now()).leaving = {balancer.id, share.name};
      for (const auto& name : memory.leaving(balancer.id)) std::erase(share.others, name);
      co_return ok();
    }
    if (!balancer.ends_with_service() || balancer.is_deleting() ||
        balancer.listener_count <= (share.owner ? seen_->spec.ports.size() : 0)) {
      co_return ok();
    }
    // Somebody may have replaced its tags.
    DAVIT_CO_TRY(const auto tree, co_await read_children(source_, balancer.id));
    for (const auto& listener : tree.listeners) {
      if (is_own(listener, share)) continue;
      if (!share.owner || std::ranges::any_of(listener.tags, names_a_service)) {
        share.others.push_back("listener " + listener.id);
      }
    }
    co_return ok();
  }

  /// The annotation may name a balancer that has ended, until the next one's id is written.
  Result<void> check_annotation() {
    const auto& id = seen_->settings.balancer_id;
    const auto found = balancers_.find(id);
    const bool ended = found != balancers_.end() ? found->second.is_deleting() : !id.empty();
    if (!ended || entry_of(id) != nullptr) return ok();
    auto words = fmt::format("annotation {}: load balancer {} does not exist, or is being deleted",
                             annotation("load-balancer-id"), id);
    // A manifest that was exported names the balancer of the Service that it came from.
    const bool is_left_over =
        seen_->spec.published.empty() &&
        (record_->recovered || seen_->spec.options.contains(annotation("load-balancer-address")) ||
         (found != balancers_.end() && found->second.name == who().name));
    if (!seen_->current && !is_left_over && !has_entry(load_balancer_kind)) {
      return fail(Code::not_found, "{}; remove the annotation to get a new one", words);
    }
    seen_->warnings.emplace_back(setting_ignored, std::move(words));
    return ok();
  }

  Task<void> note_missing_balancers() {
    const auto own = seen_->balancers();
    for (const auto& entry : record_->parts) {
      if (entry.kind != load_balancer_kind ||
          std::ranges::count(own, entry.id, &Balancer::id) > 0) {
        continue;
      }
      if (balancers_.contains(entry.id) && entry.is_kept()) {
        seen_->not_found[entry.id] = "the Service is not on it";
      }
      if (!missing_.contains(entry.id)) continue;
      bool proven = entry.state == Entry::State::removed || entry.state == Entry::State::lost;
      if (entry.is_kept()) seen_->not_found[entry.id] = "";
      if (entry.handle.empty()) continue;
      if (entry.is_kept()) {
        DAVIT_CO_TRY(const auto port, co_await source_.find<Port>(entry.handle));
        if (!port) seen_->not_found[entry.id] = "its port is gone too";
        proven = proven || !port;
      }
      seen_->vacated_ports[entry.handle] = proven;
    }
    co_return ok();
  }

  // Floating IPs.

  [[nodiscard]] bool is_own_address(const FloatingIpRecord& address) const {
    if (const auto mark = mark_in_suffix(address.description)) return mark == who().mark;
    // With the Service gone, nothing says whether it was to be kept.
    if (who().name.empty() || !is_made_for_a_service(address)) return false;
    const bool kept = is_kept(address.id);
    if (const auto* holder = seen_->balancer_at(address.port)) {
      const bool passed_on =
          entry_of(address.id) != nullptr && !kept && !holder->share.others.empty();
      // One that is older than the balancer was kept from another, and has been lent to this one.
      const bool older = address.created && holder->created && *address.created < *holder->created;
      return is_made_for(address, who(), *holder) && !passed_on && (kept || !older) &&
             is_made_for_a_service(*holder, holder->share);
    }
    if (!address.port.empty() && !seen_->vacated_ports.contains(address.port)) return false;
    // It has outlived its balancer. Any one sign could also be true of another's.
    const std::array signs{kept, is_published(address.address),
                           address.description == who().address_description()};
    return std::ranges::count(signs, true) >= 2;
  }

  void keep_if_own(const FloatingIpRecord& address) {
    if (is_own_address(address) && with_id(seen_->addresses, address.id) == nullptr) {
      seen_->addresses.push_back(address);
    }
  }

  Task<void> read_addresses() {
    std::vector<SeenBalancer*> balancers;
    if (seen_->current) balancers.push_back(&*seen_->current);
    if (seen_->target) balancers.push_back(&*seen_->target);
    for (auto& spare : seen_->spares) balancers.push_back(&spare);
    for (auto* balancer : balancers) {
      DAVIT_CO_CHECK(co_await read_floating_ip(*balancer));
      if (balancer->floating_ip) keep_if_own(*balancer->floating_ip);
    }
    const bool may_be_detached = record_->recovered || has_entry(address_kind);
    if (removing() ? balancers.empty()
                   : may_have_unrecorded(address_kind, false) ||
                         (seen_->addresses.empty() && may_be_detached)) {
      const auto plain = who().address_description();
      const Strings descriptions{plain, with_mark_as_suffix(plain, who().mark)};
      DAVIT_CO_TRY(const auto listed, co_await source_.list<FloatingIpRecord>(
                                          std::bind_front(&PartReader::is_own_address, this),
                                          who().name.empty() ? "" : "description", descriptions));
      for (const auto& address : listed) keep_if_own(address);
    }
    co_return co_await add_recorded(seen_->addresses, address_kind, &PartReader::is_own_address);
  }

  // Security groups.

  /// Upstream's name for it holds the Service's UID.
  [[nodiscard]] bool is_own_group(const Group& group) const {
    return group.owner ? group.owner == who().mark
                       : !group.name.empty() && group.name == who().group_name;
  }

  Task<void> read_groups() {
    const Strings name{who().group_name};
    DAVIT_CO_TRY(seen_->groups,
                 co_await source_.list<Group>(std::bind_front(&PartReader::is_own_group, this),
                                              who().name.empty() ? "" : "name", name));
    co_return co_await add_recorded(seen_->groups, group_kind, &PartReader::is_own_group);
  }

  /// Asks for each recorded one that no list has shown.
  template <class T>
  Task<void> add_recorded(std::vector<T>& parts, std::string_view kind,
                          bool (PartReader::*is_ours)(const T&) const) {
    for (const auto& entry : record_->parts) {
      if (entry.kind != kind || !entry.is_kept() || with_id(parts, entry.id) != nullptr) continue;
      DAVIT_CO_TRY(auto found, co_await source_.find<T>(entry.id));
      if (found && (this->*is_ours)(*found)) {
        parts.push_back(*std::move(found));
      } else {
        seen_->not_found[entry.id] = found ? "it is no longer the Service's" : "";
      }
    }
    sort_by_preference(parts);
    co_return ok();
  }

  Source source_;
  Seen* seen_;
  const owned::Record* record_;
  Depth depth_;
  std::map<std::string, Balancer> balancers_;
  std::set<std::string> missing_;
  std::map<std::string, std::vector<FloatingIpRecord>> addresses_by_port_;
};

}  // namespace

Task<void> read_parts(Source source, Seen& seen, const owned::Record& record, Depth depth) {
  PartReader reader(std::move(source), seen, record, depth);
  co_return co_await reader.read();
}

}  // namespace davit::openstack::balancer
