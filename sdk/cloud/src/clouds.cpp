#include <algorithm>
#include <map>

#include <davit/cloud/clouds.hpp>
#include <davit/cloud/provider_caller.hpp>
#include <davit/core/sync.hpp>
#include <davit/core/text.hpp>

namespace davit {
namespace {

using CloudList = std::vector<const NamedCloud*>;

/// What a cloud has said of its scope.
struct KnownScope {
  /// A later failure does not erase it, so a cloud that goes down keeps its objects.
  Result<Scope> scope = fail(Code::unavailable, "it has not answered");
  /// Set while a call is under way.
  std::optional<TimePoint> asked;
  TimePoint stale_at = TimePoint::min();
};

Task<void> learn_scope(Cloud cloud, std::shared_ptr<KnownScope> known, Signal answered) {
  auto scope = co_await cloud.scope();
  if (scope || !known->scope) known->scope = std::move(scope);
  known->asked.reset();
  // Credentials may be swapped at any time.
  known->stale_at = cloud.caller()->context().clock->after(std::chrono::seconds(5));
  answered.notify_all();
  co_return ok();
}

bool is_of_provider(const Cloud& cloud, const Result<InstanceIdentifier>& id) {
  return id && (id->provider.empty() || id->provider == cloud.caller()->provider_name());
}

std::string names_of_clouds(const CloudList& clouds) {
  return text::list(clouds, [](const NamedCloud* one) { return one->name; });
}

}  // namespace

struct Clouds::Impl {
  struct Login {
    std::shared_ptr<KnownScope> known = std::make_shared<KnownScope>();
    Job job;
  };

  const KnownScope& known(const NamedCloud* one) { return *logins[one].known; }

  /// In the background, and one call at a time, however many objects wait for it.
  void refresh(const NamedCloud* one, TimePoint now) {
    auto& login = logins[one];
    if (login.known->asked || now < login.known->stale_at) return;
    login.known->asked = now;
    login.job = spawn(one->cloud.caller()->context().executor,
                      learn_scope(one->cloud, login.known, answered));
  }

  /// Empty while a call that began by `since` may still show the scope.
  std::optional<Result<const NamedCloud*>> holder_of(const Scope& scope, const CloudList& among,
                                                     TimePoint since) {
    auto holders = among;
    std::erase_if(holders, [&](const auto* one) { return known(one).scope != scope; });
    if (holders.size() == 1) return holders.front();
    if (!holders.empty()) {
      return fail(Code::ambiguous, "the clouds {} have the same scope {}, so neither is used",
                  names_of_clouds(holders), scope.to_string());
    }
    const auto is_awaited = [&](const auto* one) {
      return known(one).asked.value_or(TimePoint::max()) <= since;
    };
    if (std::ranges::any_of(among, is_awaited)) return std::nullopt;
    for (const auto* one : among) {
      if (known(one).scope) continue;
      return fail(Code::unavailable, "no cloud that answers has the scope {}; {}",
                  scope.to_string(), one->blame(known(one).scope.error()).message);
    }
    return fail(Code::not_mine, "it is in scope {}, which none of the manager's clouds has",
                scope.to_string());
  }

  static Task<const NamedCloud*> serving(Clouds self, Placement placement) {
    DAVIT_CO_TRY(const auto among, self.candidates(placement));
    if (!placement.scope || !self.are_named()) co_return among.front();
    const auto now = self.first().cloud.caller()->context().clock->now();
    for (const auto* one : among) self.impl_->refresh(one, now);
    for (;;) {
      if (auto holder = self.impl_->holder_of(*placement.scope, among, now)) co_return *holder;
      DAVIT_CO_CHECK(co_await self.impl_->answered.wait());
    }
  }

  std::vector<NamedCloud> clouds;
  std::map<const NamedCloud*, Login> logins;
  Signal answered;
};

std::string NamedCloud::qualify(std::string_view subject) const {
  return name.empty() ? std::string(subject) : fmt::format("{}/{}", subject, name);
}

Error NamedCloud::blame(const Error& error) const {
  return name.empty() ? error : error.within(fmt::format("cloud '{}'", name));
}

Clouds::Clouds(Cloud only) : Clouds(std::vector<NamedCloud>{{.cloud = std::move(only)}}) {}

Clouds::Clouds(std::vector<NamedCloud> clouds) : impl_(std::make_shared<Impl>()) {
  impl_->clouds = std::move(clouds);
}

Result<void> Clouds::check_name(std::string_view name) {
  if (!name.empty() && text::is_label_value(name)) return ok();
  return fail(Code::invalid_argument,
              "'{}' cannot name a cloud: expected up to 63 letters and digits, with '-', '_' or "
              "'.' between them",
              name);
}

Result<Clouds> Clouds::make(std::vector<NamedCloud> clouds) {
  if (clouds.empty()) return fail(Code::invalid_argument, "at least one cloud is needed");
  for (const auto& one : clouds) {
    DAVIT_CHECK(check_name(one.name));
    if (std::ranges::count(clouds, one.name, &NamedCloud::name) > 1) {
      return fail(Code::invalid_argument, "two clouds are named '{}'", one.name);
    }
  }
  return Clouds(std::move(clouds));
}

const std::vector<NamedCloud>& Clouds::all() const { return impl_->clouds; }

Task<const NamedCloud*> Clouds::serving(Placement placement) const {
  return Impl::serving(*this, std::move(placement));
}

Result<CloudList> Clouds::candidates(const Placement& placement) const {
  CloudList found;
  for (const auto& one : all()) found.push_back(&one);
  if (!placement.scope && !placement.name.empty()) {
    const auto named = std::ranges::find(all(), placement.name, &NamedCloud::name);
    if (named == all().end()) {
      return fail(Code::invalid_argument, "no cloud is named '{}': the manager has {}",
                  placement.name, are_named() ? names_of_clouds(found) : "one, with no name");
    }
    found = {&*named};
  }
  if (placement.provider_id.empty() || !are_named()) return found;
  auto fitting = found;
  std::erase_if(fitting, [&](const NamedCloud* one) {
    return !is_of_provider(one->cloud, one->cloud.read_provider_id(placement.provider_id));
  });
  if (!fitting.empty()) return fitting;
  return fail(Code::not_mine, "{} belongs to another provider than that of {}",
              placement.provider_id, names_of_clouds(found));
}

Result<InstanceIdentifier> Clouds::read_provider_id(std::string_view text) const {
  for (const auto& one : all()) {
    auto id = one.cloud.read_provider_id(text);
    if (all().size() == 1 || is_of_provider(one.cloud, id)) return id;
  }
  return first().cloud.read_provider_id(text);
}

}  // namespace davit
