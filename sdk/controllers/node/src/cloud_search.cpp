#include "cloud_search.hpp"

#include <algorithm>

#include <davit/cloud/provider_caller.hpp>
#include <davit/core/sync.hpp>

#include "instance_match.hpp"
#include "node_facts.hpp"

namespace davit::node {
namespace {

/// How long a search that could go on without the other clouds still waits for them.
constexpr Duration wait_for_other_clouds = std::chrono::seconds(2);

struct CloudAnswer {
  const NamedCloud* cloud = nullptr;
  Result<InstanceStatus> match = fail(Code::unavailable, "it has not answered");
};
using CloudAnswers = std::vector<CloudAnswer>;

bool has_match(const CloudAnswer& answer) { return answer.match.has_value(); }

bool fails_with(const CloudAnswer& answer, Code code) {
  return !answer.match && answer.match.error().code == code;
}

/// Whether the cloud may have the instance, although it gave no match.
bool leaves_doubt(const CloudAnswer& answer) {
  return !answer.match && !fails_with(answer, Code::not_found) &&
         !fails_with(answer, Code::not_mine) && !fails_with(answer, Code::failed_precondition);
}

std::string names_in(const CloudAnswers& answers) {
  return text::list(answers, [](const CloudAnswer& one) { return one.cloud->name; });
}

Error why_no_match(const CloudAnswers& answers) {
  const auto& most_telling = *std::ranges::max_element(answers, {}, [](const CloudAnswer& one) {
    return std::tuple(leaves_doubt(one), fails_with(one, Code::failed_precondition),
                      fails_with(one, Code::not_found));
  });
  const auto& error = most_telling.match.error();
  if (answers.size() == 1 || error.code != Code::not_found) return most_telling.cloud->blame(error);
  return error.within("each of the clouds " + names_in(answers));
}

Result<InstanceStatus> choose_among_clouds(const CloudAnswers& answers, const kube::Node& node) {
  auto matches = answers;
  std::erase_if(matches, std::not_fn(has_match));
  if (matches.empty()) return fail(why_no_match(answers));
  const auto confirmed = [&](const CloudAnswer& one) { return is_confirmed(*one.match, node); };
  const bool by_id = !node.spec.provider_id.empty();
  // Clouds that count their instances give the same ids.
  if (by_id && std::ranges::any_of(matches, confirmed)) {
    std::erase_if(matches, std::not_fn(confirmed));
  }
  const auto remedy = fmt::format("to choose, give the Node the label {}", cloud_name_key);
  if (matches.size() > 1) {
    return fail(Code::ambiguous, "the clouds {} each have an instance {} '{}'; {}",
                names_in(matches), by_id ? "with the providerID" : "for the name",
                by_id ? node.spec.provider_id : node.metadata.name, remedy);
  }
  const auto& only = matches.front();
  for (const auto& other : answers) {
    if (!leaves_doubt(other) || (confirmed(only) && !fails_with(other, Code::ambiguous))) continue;
    return fail(other.match.error().code,
                "cloud '{}' has the instance {}, but cloud '{}' may have another; {}: {}",
                only.cloud->name, only.match->identifier().id, other.cloud->name, remedy,
                other.match.error().message);
  }
  return only.match;
}

/// Asks the clouds side by side, and stops as soon as the others can change nothing.
class CloudSearch {
 public:
  CloudSearch(const std::vector<const NamedCloud*>& clouds, const kube::Node& node,
              LooseMatch loosely)
      : node_(&node),
        loosely_(std::move(loosely)),
        clock_(clouds.front()->cloud.caller()->context().clock),
        exact_left_(clouds.size()),
        left_(clouds.size()) {
    for (const auto* cloud : clouds) exact_.push_back({.cloud = cloud});
    final_ = exact_;
  }

  Task<InstanceStatus> run() {
    DAVIT_CO_CHECK(co_await group_.run(ask_all()));
    co_return choose_among_clouds(has_exact_match() ? exact_ : final_, *node_);
  }

 private:
  [[nodiscard]] bool has_exact_match() const { return std::ranges::any_of(exact_, has_match); }

  Task<void> ask_all() {
    for (std::size_t at = 0; at < exact_.size(); ++at) group_.add(ask(exact_[at], final_[at]));
    co_return ok();
  }

  Task<void> ask(CloudAnswer& exact, CloudAnswer& last) {
    exact.match = co_await find_exact_match(exact.cloud->cloud, *node_);
    if (--exact_left_ == 0) exact_answered_.notify_all();
    bool loosely = may_match_loosely(*node_, exact.match);
    if (loosely) {
      // A loose search shares no batch, so it waits to see whether it is needed.
      std::ignore = co_await with_deadline(*clock_, wait_for_other_clouds, await_exact_answers());
      loosely = !has_exact_match();
    }
    if (loosely) {
      last.match = co_await loosely_(*last.cloud);
    } else {
      last.match = exact.match;
    }
    if (--left_ > 0 && !(exact_left_ == 0 && has_exact_match())) {
      if (!last.match || !is_confirmed(*last.match, *node_)) co_return ok();
      DAVIT_CO_CHECK(co_await clock_->sleep_for(wait_for_other_clouds));
    }
    group_.stop();
    co_return ok();
  }

  Task<void> await_exact_answers() {
    while (exact_left_ > 0) DAVIT_CO_CHECK(co_await exact_answered_.wait());
    co_return ok();
  }

  const kube::Node* node_;
  LooseMatch loosely_;
  std::shared_ptr<Clock> clock_;
  CloudAnswers exact_;
  /// The loose answer of each cloud that was asked for one, and the exact one of the others.
  CloudAnswers final_;
  std::size_t exact_left_;
  std::size_t left_;
  Signal exact_answered_;
  TaskGroup group_;
};

}  // namespace

Task<InstanceStatus> search_clouds(const Clouds& clouds, const kube::Node& node,
                                   LooseMatch loosely) {
  auto placement = clouds.are_named() ? placement_of(node) : Placement();
  // Without a providerID, it is left over from a copied manifest.
  if (placement.provider_id.empty()) placement.scope.reset();
  DAVIT_CO_TRY(auto among, clouds.candidates(placement));
  if (placement.scope) {
    DAVIT_CO_TRY(const auto* holder, co_await clouds.serving(placement));
    among = {holder};
  }
  CloudSearch search(among, node, std::move(loosely));
  co_return co_await search.run();
}

Task<const NamedCloud*> cloud_of(const Clouds& clouds, const kube::Node& node) {
  if (!clouds.are_named() || node.spec.provider_id.empty()) co_return &clouds.first();
  auto placement = placement_of(node);
  DAVIT_CO_TRY(const auto among, clouds.candidates(placement));
  if (!placement.scope && among.size() > 1) {
    DAVIT_CO_TRY(const auto instance, co_await search_clouds(clouds, node, nullptr));
    placement.scope = instance.scope();
  }
  co_return co_await clouds.serving(std::move(placement));
}

}  // namespace davit::node
