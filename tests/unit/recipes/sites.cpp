#include "sites.hpp"

#include <davit/fake/provider.hpp>
#include <davit/testing/fake_openstack.hpp>

namespace davit::testing::pairing {
namespace {

constexpr Duration step_time = std::chrono::milliseconds(400);

class TroubledProvider final : public Provider,
                               public FloatingIps,
                               public OwnedResources,
                               public ConfirmedRemoval {
 public:
  using Fake = fake::FakeProvider;

  TroubledProvider(Run& run, std::stop_token process, Fake& inner, const bool& lists_empty)
      : run_(&run), process_(std::move(process)), inner_(&inner), lists_empty_(&lists_empty) {}

  [[nodiscard]] std::string name() const override { return inner_->name(); }
  [[nodiscard]] std::set<SpecField> supported_fields() const override {
    return inner_->supported_fields();
  }
  [[nodiscard]] std::optional<std::vector<PartName>> parts_of(
      const InstanceSpec& spec) const override {
    return inner_->parts_of(spec);
  }
  Task<Scope> scope() override { return inner_->scope(); }

  Task<Lookup> find(InstanceIdentifier id) override {
    return pass({Effect::read, "find"}, &Fake::find, id);
  }
  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) override {
    return unless_empty(pass({Effect::read, "list"}, &Fake::list, filter));
  }
  Task<std::vector<OwnedResource>> list_owned(OwnerFilter filter) override {
    return unless_empty(pass({Effect::read, "list_owned"}, &Fake::list_owned, filter));
  }
  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override {
    return pass({Effect::change, "create"}, &Fake::create, spec, owner);
  }
  Task<Attachment> attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                      OwnerMark owner) override {
    return pass({Effect::change, "attach"}, &Fake::attach_floating_ip, id, spec, owner);
  }
  Task<bool> remove_if_found(OwnedResource resource) override {
    return pass({Effect::change, "remove " + resource.name}, &Fake::remove_if_found, resource);
  }
  Task<void> destroy(InstanceIdentifier id) override {
    return pass({Effect::change, "destroy"}, &Fake::destroy, id);
  }
  Task<void> remove_owned(OwnedResource resource) override {
    return pass({Effect::change, "remove_owned"}, &Fake::remove_owned, resource);
  }

 private:
  template <class T, class Base, class... Arguments>
  Task<T> pass(OutsideCall call, Task<T> (Base::*method)(Arguments...), Arguments... arguments) {
    return run_->pass<T>(process_, std::move(call),
                         [=, inner = inner_] { return (inner->*method)(arguments...); });
  }

  template <class T>
  Task<T> unless_empty(Task<T> listing) {
    DAVIT_CO_TRY(auto items, co_await std::move(listing));
    if (*lists_empty_) items.clear();
    co_return items;
  }

  Run* run_;
  std::stop_token process_;
  Fake* inner_;
  const bool* lists_empty_;
};

class FakeSite final : public Site {
 public:
  FakeSite(Run& run, Duration lag) : run_(&run), fake_(run.context) {
    auto& behaviour = fake_.behaviour();
    behaviour.boot_time = behaviour.deletion_time = step_time;
    behaviour.lag = lag;
    run.switch_fault = [this, &behaviour](Mishap fault, bool on) {
      if (fault == Mishap::lists_empty_for_long) {
        lists_empty_ = on;
      } else if (fault == Mishap::lag) {
        behaviour.lag = run_->long_time();
      } else if (fault == Mishap::resend) {
        blind_its_search(on);
      } else {
        behaviour.false_absence = on;
      }
    };
  }

  std::shared_ptr<Provider> connect(std::stop_token process) override {
    return std::make_shared<TroubledProvider>(*run_, std::move(process), fake_, lists_empty_);
  }

  [[nodiscard]] Contents contents() const override {
    Contents counts;
    if (const auto all = fake_.instances(); !all.empty()) counts["instance"] = int(all.size());
    for (const auto& part : fake_.resources()) ++counts[std::string(to_string(part.kind))];
    return counts;
  }

 private:
  /// A request that is on its way is past the provider's search for what bears the mark.
  void blind_its_search(bool on) {
    const auto& calls = run_->calls();
    const auto made = [&](std::string_view name) {
      return std::ranges::count(calls, name, &OutsideCall::name) > 0;
    };
    const auto kind = made("attach") ? ResourceKind::floating_ip : ResourceKind::instance;
    fake_.hide(kind, std::chrono::milliseconds(on ? 1 : 0));
  }

  Run* run_;
  fake::FakeProvider fake_;
  bool lists_empty_ = false;
};

class OpenStackSite final : public Site {
 public:
  explicit OpenStackSite(Run& run) : run_(&run), fake_(run.context) {
    fake_.add("images", {{"name", "debian-12"}, {"status", "active"}, {"visibility", "public"}});
    auto& options = fake_.options();
    options.boot_time = options.server_delete_time = step_time;
    run.switch_fault = [this, &options](Mishap fault, bool on) {
      using enum FakeOpenStack::Service;
      const auto time = on ? run_->long_time() : Duration::zero();
      for (const auto service : {compute, network, volume}) {
        if (fault == Mishap::lists_empty_for_long) options.lag[service] = {.list = time};
        if (fault == Mishap::lag) options.lag[service] = {.list = time, .lookup = time};
        if (fault != Mishap::not_found_once && fault != Mishap::not_found_for_long) continue;
        options.false_not_found.erase(service);
        if (on) options.false_not_found.insert(service);
      }
    };
  }

  std::shared_ptr<Provider> connect(std::stop_token process) override {
    const auto transport = run_->wrap(std::move(process), fake_.transport(), false);
    const auto factory = [transport](auto&&...) -> Result<std::shared_ptr<http::Transport>> {
      return transport;
    };
    return openstack::make_provider(
               run_->context, [this] { return fake_.config(); }, factory)
        .value();
  }

  [[nodiscard]] Contents contents() const override {
    const std::map<std::string, std::string> kinds{{"servers", "instance"},
                                                   {"ports", "port"},
                                                   {"volumes", "volume"},
                                                   {"floatingips", "floating_ip"}};
    Contents counts;
    for (const auto& one : fake_.resources()) {
      if (kinds.contains(one.collection)) ++counts[kinds.at(one.collection)];
    }
    return counts;
  }

 private:
  Run* run_;
  FakeOpenStack fake_;
};

}  // namespace

std::unique_ptr<Site> make_fake_site(Run& run, Duration lag) {
  return std::make_unique<FakeSite>(run, lag);
}

std::unique_ptr<Site> make_openstack_site(Run& run) { return std::make_unique<OpenStackSite>(run); }

}  // namespace davit::testing::pairing
