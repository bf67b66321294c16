#include <algorithm>

#include <davit/kube/node.hpp>
#include <davit/route/controller.hpp>

#include "cloud_users.hpp"
#include "managers.hpp"
#include "run.hpp"

namespace davit::simulation {
namespace {

void add_route_controller(runtime::Manager& manager, const Cloud& cloud) {
  route::add_controller(
      manager, cloud,
      {.cluster_cidrs = route::parse_cluster_cidrs("10.244.0.0/16").value(), .period = 4s});
}

std::string describe_entry(const RouteEntry& entry) {
  return fmt::format("the {} for {} at {}", entry.is_permit ? "permit" : "route", entry.destination,
                     entry.hop);
}

class RoutesRun {
 public:
  RoutesRun(std::uint64_t seed, bool keep_history) : world_(seed, keep_history) {}

  Outcome play() {
    add_foreign_entries();
    begin_storm(world_, storm_time);
    const auto end = world_.now() + storm_time;
    while (world_.now() < end && !world_.journal.violated()) {
      act();
      tick();
    }
    await_convergence(world_, [this] {
      tick();
      return check_convergence();
    });
    return world_.journal.outcome();
  }

 private:
  struct Member {
    std::string name;
    std::string instance;
    std::string address;
    /// The third byte of its pod CIDR.
    std::size_t block = 0;
  };

  // What users do.

  void act() {
    constexpr std::size_t most_nodes = 10;
    constexpr int most_foreign = 6;
    while (members_.size() < most_nodes && world_.chance(0.3)) join();
    if (members_.empty()) return;
    const auto member =
        members_.begin() + static_cast<std::ptrdiff_t>(world_.below(members_.size()));
    if (world_.chance(0.15)) {
      world_.remove(kube::Node::resource, member->name);
      world_.journal.reached("Node left");
      members_.erase(member);
    } else if (world_.chance(0.1)) {
      // Another instance lends it an address that the cloud can route to.
      member->address = table_->address_of(add_instance(world_, "lender"));
      world_.patch(kube::Node::resource, member->name, status_of(*member));
      world_.journal.reached("address changed");
    } else if (world_.chance(0.1)) {
      erase_by_hand(entry_of(*member, world_.chance(0.5)));
    } else if (foreign_count_ < most_foreign && world_.chance(0.2)) {
      add_foreign_entries(entry_of(*member, true).hop);
    }
    check_entries();
  }

  static std::string status_of(const Member& member) {
    return fmt::format(
        R"({{"status": {{"addresses": [{{"type": "InternalIP", "address": "{}"}}]}}}})",
        member.address);
  }

  [[nodiscard]] RouteEntry entry_of(const Member& member, bool is_permit) const {
    return {fmt::format("10.244.{}.0/24", member.block),
            table_->hop_of(member.instance, member.address), is_permit};
  }

  /// It takes the first free pod CIDR, which may be one that a Node has just left.
  void join() {
    Member member{.name = fmt::format("node-{}", ++joined_)};
    member.instance = add_instance(world_, member.name);
    member.address = table_->address_of(member.instance);
    while (std::ranges::count(members_, member.block, &Member::block) > 0) ++member.block;
    world_.add(kube::Node::resource, member.name,
               fmt::format(R"({{"spec": {{"providerID": "{}{}", "podCIDRs": ["{}"]}}}})",
                           world_.cloud->names().provider_id_prefix, member.instance,
                           entry_of(member, false).destination));
    world_.patch(kube::Node::resource, member.name, status_of(member));
    members_.push_back(std::move(member));
  }

  void erase_by_hand(RouteEntry entry) {
    if (!standing_.contains(entry)) return;
    world_.journal.note("user", "erases {}", describe_entry(entry));
    world_.journal.reached("drift");
    table_->erase(entry);
    const bool was_route = !entry.is_permit;
    standing_.erase(entry);
    entry.is_permit = true;
    standing_.erase(entry);
    if (was_route) unrecorded_permits_.insert(entry);
  }

  /// A route of another cluster or of a user, and a permit at `hop` that lies inside our CIDR.
  void add_foreign_entries(const std::string& hop = {}) {
    const auto before = table_->entries();
    const auto appliance = add_instance(world_, "foreign-appliance");
    const auto number = ++foreign_count_;
    table_->add({fmt::format("10.245.{}.0/24", number),
                 table_->hop_of(appliance, table_->address_of(appliance))});
    if (!hop.empty()) table_->add({fmt::format("10.244.{}.0/24", 200 + number), hop, true});
    std::ranges::set_difference(table_->entries(), before, std::inserter(foreign_, foreign_.end()));
  }

  // The checks.

  [[nodiscard]] std::set<RouteEntry> wanted() const {
    auto all = foreign_;
    for (const auto& member : members_)
      all.insert({entry_of(member, false), entry_of(member, true)});
    return all;
  }

  void check_entries() {
    checked_changes_ = world_.cloud->changes();
    const auto needed = wanted();
    const auto present = table_->entries();
    for (const auto& [entry, since] : std::exchange(standing_, with_times(present))) {
      if (present.contains(entry)) continue;
      // EC2 deletes by destination alone, so a request that lands late can hit the next route.
      const bool was_raced = !foreign_.contains(entry) && entry.hop.starts_with("i-") &&
                             world_.now() - since < request_timeout;
      if (!needed.contains(entry)) {
        world_.journal.reached("route removed");
      } else if (!was_raced) {
        world_.journal.violation("{} was removed", describe_entry(entry));
      }
    }
    for (const auto& [entry, since] : standing_) {
      if (entry.is_permit && since == world_.now() && !needed.contains(entry)) {
        unrecorded_permits_.insert(entry);
      }
    }
  }

  [[nodiscard]] std::map<RouteEntry, TimePoint> with_times(const std::set<RouteEntry>& all) const {
    std::map<RouteEntry, TimePoint> times;
    for (const auto& one : all)
      times[one] = standing_.contains(one) ? standing_.at(one) : world_.now();
    return times;
  }

  [[nodiscard]] Result<void> check_convergence() const {
    const auto needed = wanted();
    for (const auto& entry : needed) {
      if (standing_.contains(entry)) continue;
      return fail(Code::failed_precondition, "{} is missing", describe_entry(entry));
    }
    for (const auto& [entry, since] : standing_) {
      if (needed.contains(entry) || unrecorded_permits_.contains(entry)) continue;
      return fail(Code::failed_precondition, "{} is left", describe_entry(entry));
    }
    for (const auto node : world_.witness.all(kube::Node::resource)) {
      const auto conditions = node["status"]["conditions"].items();
      if (conditions.size() == 1 && conditions[0]["reason"].text() == "RouteCreated") continue;
      return fail(Code::failed_precondition, "{} does not show its route", name_of(node));
    }
    return ok();
  }

  void tick() {
    managers_.tick();
    const auto violated = [this] {
      managers_.supervise();
      if (world_.cloud->changes() != checked_changes_) check_entries();
      return world_.journal.violated();
    };
    std::ignore = world_.loop.run_until(violated, world_.between(500ms, 1500ms));
  }

  KubeWorld world_;
  std::unique_ptr<RouteModel> table_ = world_.cloud->add_route_table();
  Managers managers_{world_, add_route_controller};
  std::vector<Member> members_;
  int joined_ = 0;
  int foreign_count_ = 0;
  std::set<RouteEntry> foreign_;
  /// What the table held at the last check, and since when.
  std::map<RouteEntry, TimePoint> standing_;
  std::size_t checked_changes_ = 0;
  /// A permit is removed with its route. These may have none: a user took it, or they landed late.
  std::set<RouteEntry> unrecorded_permits_;
};

}  // namespace

Outcome run_routes_seed(std::uint64_t seed, bool keep_history) {
  return RoutesRun(seed, keep_history).play();
}

}  // namespace davit::simulation
