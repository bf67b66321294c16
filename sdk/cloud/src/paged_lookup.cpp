#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <unordered_map>

#include <davit/cloud/paged_lookup.hpp>
#include <davit/core/text.hpp>

namespace davit {
namespace {

/// The lookups that each place in a brief list answers.
using WantedPlaces = std::map<std::size_t, LookupBatch>;

constexpr std::size_t whole_list = 1'000'000;
constexpr std::size_t several_places = std::numeric_limits<std::size_t>::max();

/// A brief list and a page, and as much again for the risk that the list shows no use for a page.
double least_batch_cost(std::size_t count, const ListCosts& costs) {
  return 3 + (costs.detailed * static_cast<double>(count));
}

/// How many instances `budget` pays for, from 1 to `most`.
std::size_t affordable(double budget, double cost_of_each, std::size_t most) {
  if (cost_of_each * static_cast<double>(most) <= budget) return std::max<std::size_t>(most, 1);
  return static_cast<std::size_t>(std::ceil(budget / cost_of_each));
}

void move_lookups(LookupBatch& from, LookupBatch& to) {
  std::ranges::move(from.ids, std::back_inserter(to.ids));
  std::ranges::move(from.names, std::back_inserter(to.names));
}

void place_ids(const std::vector<std::string>& ids, const BriefList& list, WantedPlaces& wanted,
               LookupPlan& plan) {
  if (ids.empty()) return;
  std::unordered_map<std::string_view, std::size_t> places;
  for (std::size_t at = 0; at < list.entries.size(); ++at) places.emplace(list.entries[at].id, at);
  for (const auto& id : ids) {
    const auto found = places.find(id);
    (found == places.end() ? plan.singles : wanted[found->second]).ids.push_back(id);
  }
}

void place_names(const std::vector<std::string>& names, const BriefList& list, WantedPlaces& wanted,
                 LookupPlan& plan) {
  // A namesake may be in the part that was not read.
  if (names.empty() || !list.complete) {
    plan.singles.names = names;
    return;
  }
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t at = 0; at < list.entries.size(); ++at) {
    const auto note = [&](const std::string& name) {
      auto& place = places.try_emplace(text::to_lower(name), at).first->second;
      if (place != at) place = several_places;
    };
    note(list.entries[at].name);
    std::ranges::for_each(list.entries[at].aliases, note);
  }
  for (const auto& name : names) {
    const auto found = places.find(text::to_lower(name));
    if (found == places.end()) {
      plan.unlisted_names.push_back(name);
    } else {
      // Namesakes must be seen together, which pages do not promise.
      auto& lookups = found->second == several_places ? plan.singles : wanted[found->second];
      lookups.names.push_back(name);
    }
  }
}

}  // namespace

std::vector<FilteredBatch> PagedLookup::select(LookupBatch batch) const {
  return {{.batch = std::move(batch)}};
}

Task<double> PagedLookup::batch_cost(std::size_t count) {
  co_return least_batch_cost(count, list_costs());
}

Task<std::vector<InstanceStatus>> PagedLookup::find_many(LookupBatch batch) {
  std::set<std::string> names;
  for (const auto& name : batch.names) names.insert(text::to_lower(name));
  const auto is_wanted = [&](const std::string& name) {
    return names.contains(text::to_lower(name));
  };
  PageRequest all{.length = whole_list, .ids = std::move(batch.ids)};
  DAVIT_CO_TRY(const auto list, co_await list_briefly({}, whole_list));
  for (const auto& [id, name, aliases] : list.entries) {
    if (is_wanted(name) || std::ranges::any_of(aliases, is_wanted)) all.ids.push_back(id);
  }
  co_return co_await read_page(std::move(all));
}

std::size_t brief_list_limit(std::size_t count, const ListCosts& costs) {
  const auto singly = static_cast<double>(count);
  if (least_batch_cost(count, costs) >= singly) return 0;
  // A list that turns out useless has then taken as long as the lookups will, 16 at a time.
  return affordable(singly / 16, costs.brief, whole_list);
}

LookupPlan plan_lookups(const FilteredBatch& selection, const BriefList& list,
                        const ListCosts& costs) {
  LookupPlan plan;
  WantedPlaces wanted;
  place_ids(selection.batch.ids, list, wanted, plan);
  place_names(selection.batch.names, list, wanted, plan);

  const auto cost_of = [&](std::size_t listed) {
    return costs.detailed * static_cast<double>(listed);
  };
  for (auto next = wanted.begin(); next != wanted.end();) {
    // The first pages are short, so that callers have work while the longer ones are read.
    const auto longest =
        affordable(static_cast<double>(plan.pages.size() + 1), costs.detailed, costs.longest_page);
    const auto first = next->first;
    auto last = first;
    LookupPlan::Page page{.request = {.filter = selection.filter,
                                      .after = first == 0 ? "" : list.entries[first - 1].id}};
    // It goes on over unwanted instances while that is cheaper than another request.
    for (; next != wanted.end() && next->first - first < longest && cost_of(next->first - last) < 1;
         ++next) {
      last = next->first;
      page.request.ids.push_back(list.entries[last].id);
      move_lookups(next->second, page.batch);
    }
    page.request.length = last - first + 1;
    if (1 + cost_of(page.request.length) < static_cast<double>(page.request.ids.size())) {
      plan.pages.push_back(std::move(page));
    } else {
      move_lookups(page.batch, plan.singles);
    }
  }
  return plan;
}

}  // namespace davit
