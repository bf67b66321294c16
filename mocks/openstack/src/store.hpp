#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <davit/testing/fake_openstack.hpp>

#include "members.hpp"

namespace davit::testing::fake_openstack {

using Service = FakeOpenStack::Service;

/// How the API spells one collection.
struct Kind {
  /// In paths.
  std::string_view name;
  Service service;
  /// The keys of a list and of one item in a body. An item with no key is the whole body.
  std::string_view plural;
  std::string_view singular;
  /// In an error.
  std::string_view noun;
  /// Whether the API creates and deletes them. Only those lag.
  bool changeable = false;
  /// What Neutron or Octavia can filter them by, beside what it always can.
  std::string_view filters;
};

/// Null for a collection that the API does not serve.
const Kind* kind_named(std::string_view collection);

/// The first digit of an id. Each series counts up by itself, so ids sort by age.
enum class Series { server = 1, port_of_added_server, rule, item, default_group = 6 };
std::string numbered_id(Series series, std::size_t number);

class Item {
 public:
  explicit Item(json::Object body);

  [[nodiscard]] const json::Object& body() const { return body_; }
  [[nodiscard]] std::string_view text(std::string_view key) const { return text_at(body_, key); }
  json::Object& edit();

  std::string id;
  std::string project;
  TimePoint listed_from = TimePoint::min();
  TimePoint found_from = TimePoint::min();
  bool deleting = false;
  /// A port that Nova made is deleted with its server.
  bool made_by_nova = false;
  /// The id of the load balancer that it is, or is part of.
  std::string balancer;
  /// How many changes a load balancer has begun or ended. Only the latest is carried out.
  std::size_t changes = 0;
  /// See `Options::stuck_children`.
  bool stuck = false;
  /// A server as it was last shown, so that a long list costs little. `edit` clears it.
  std::string shown;
  int shown_microversion = 0;

 private:
  json::Object body_;
};

/// What the cloud holds, and what is due to happen to it.
class Store {
 public:
  using Items = std::map<std::string, Item, std::less<>>;

  explicit Store(std::shared_ptr<Clock> clock) : clock_(std::move(clock)) {}

  FakeOpenStack::Options options;

  /// While an event runs, these give the time at which it was due.
  [[nodiscard]] TimePoint now() const;
  [[nodiscard]] WallTime wall_now() const;
  [[nodiscard]] std::string timestamp() const { return format_timestamp(wall_now()); }

  /// No timer is set: events run in `catch_up`, so an idle cloud keeps no simulation running.
  void after(Duration delay, std::function<void()> event);
  void catch_up();

  Items& all(std::string_view collection);
  Item* find(std::string_view collection, std::string_view id);
  /// The ids of the items whose member `key` is `value`.
  std::vector<std::string> ids_where(std::string_view collection, std::string_view key,
                                     std::string_view value);
  std::size_t count(std::string_view collection, std::string_view project);

  std::size_t next_number(Series series) { return ++counters_[series]; }
  /// Gives `body` an id, a project and a creation time, unless it has them, and keeps it.
  Item& put(std::string_view collection, json::Object body, std::string_view project);
  /// Keeps `body` as it is.
  Item& put_raw(std::string_view collection, json::Object body);
  /// Hides a new item for as long as its service lags.
  void apply_lag(Service service, Item& item) const;
  void erase(std::string_view collection, std::string_view id);
  /// For changing a Neutron resource: it gets a new revision.
  json::Object& revise(Item& item) const;

 private:
  std::shared_ptr<Clock> clock_;
  std::map<std::string, Items, std::less<>> collections_;
  std::map<Series, std::size_t> counters_;
  std::multimap<TimePoint, std::function<void()>> agenda_;
  std::optional<TimePoint> event_time_;
};

}  // namespace davit::testing::fake_openstack
