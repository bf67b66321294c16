#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <davit/cloud/capabilities.hpp>

// Batches for a cloud that cannot be asked for a set of instances, and whose detailed list is slow.
namespace davit {

/// What lists cost, where one `Provider::find` costs 1. A page costs 1 too, before its instances.
struct ListCosts {
  /// For each instance in a brief list, and in a detailed one.
  double brief = 0;
  double detailed = 0;
  /// The most instances to ask for in one page.
  std::size_t longest_page = 100;
};

/// Query parameters, or whatever else narrows the provider's lists. Empty for every instance.
using ListFilter = std::vector<std::pair<std::string, std::string>>;

/// Lookups that share a filter.
struct FilteredBatch {
  /// It must pass every instance with one of the names. An id that it misses is looked up singly.
  ListFilter filter;
  LookupBatch batch;
};

struct BriefList {
  struct Entry {
    std::string id;
    std::string name;
    std::vector<std::string> aliases;
  };

  /// In the order of the detailed list.
  std::vector<Entry> entries;
  /// False if the cloud has more.
  bool complete = false;
};

/// A stretch of the detailed list.
struct PageRequest {
  ListFilter filter;
  /// The id of the instance before it. Empty at the start of the list.
  std::string after;
  std::size_t length = 0;
  /// Those of its instances that are wanted.
  std::vector<std::string> ids;
};

/// `Cloud` reads a brief list to see where the wanted instances are, and then only those stretches
/// of the detailed list, side by side. So a batch costs what its size calls for, however large the
/// project is. Neither list proves an absence: what they leave out is looked up singly.
class PagedLookup : public BatchLookup {
 public:
  [[nodiscard]] virtual ListCosts list_costs() const = 0;

  /// Splits a batch by the narrowest filters that the cloud offers for it.
  [[nodiscard]] virtual std::vector<FilteredBatch> select(LookupBatch batch) const;

  /// It may stop once it has `limit` entries.
  virtual Task<BriefList> list_briefly(ListFilter filter, std::size_t limit) = 0;

  /// The wanted instances that the stretch holds by now. It may give others too.
  virtual Task<std::vector<InstanceStatus>> read_page(PageRequest page) = 0;

  /// Both are made of the methods above. `Cloud` does not call this `find_many`.
  Task<double> batch_cost(std::size_t count) override;
  Task<std::vector<InstanceStatus>> find_many(LookupBatch batch) override;
};

/// How far a brief list is worth reading for `count` lookups. Zero if they are too few for a list.
[[nodiscard]] std::size_t brief_list_limit(std::size_t count, const ListCosts& costs);

struct LookupPlan {
  struct Page {
    PageRequest request;
    /// The lookups that it should answer.
    LookupBatch batch;
  };

  std::vector<Page> pages;
  /// The names that a complete list does not show.
  std::vector<std::string> unlisted_names;
  /// These take a request each.
  LookupBatch singles;
};

/// Gives each lookup the cheapest way that is sure of its answer. It has no I/O and no clock.
[[nodiscard]] LookupPlan plan_lookups(const FilteredBatch& selection, const BriefList& list,
                                      const ListCosts& costs);

}  // namespace davit
