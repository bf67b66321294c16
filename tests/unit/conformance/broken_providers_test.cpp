#include <algorithm>

#include <boost/asio/this_coro.hpp>
#include <gmock/gmock.h>
#include <gtest/gtest-spi.h>

#include <davit/fake/provider.hpp>
#include <davit/testing/conformance.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

enum class Flaw {
  none,
  drops_the_mark,
  ignores_locations,
  absent_on_error,
  empty_list_on_error,
  error_when_absent,
  absent_when_stopped,
  needs_the_scope,
  short_list,
  case_sensitive_names,
  names_are_patterns,
  shuffles_interfaces,
  creates_every_time,
  adopts_by_name,
  ignores_the_zone,
  ignores_options,
  deaf_to_cancellation,
  absent_when_cancelled,
  delete_fails_when_gone,
  batch_fails_for_unknown_id,
  allocates_every_time,
  release_fails_when_gone,
  hides_its_ports,
  throws,
  cuts_lists_at_25,
  cuts_part_lists_at_25,
  lost_reply_is_unreachable,
  powers_on_after_the_reply,
  misnames_its_ports,
  removes_whatever_the_mark,
  always_confirms,
  check_passes_anything,
  garbles_metadata,
  reboots_what_is_gone,
  console_never_answers,
};

/// The fake, with one flaw of a kind that real providers have had.
class FlawedProvider final : public Provider,
                             public PowerControl,
                             public RebootControl,
                             public ConsoleOutput,
                             public BatchLookup,
                             public FloatingIps,
                             public OwnedResources,
                             public ConfirmedRemoval,
                             public SpecCheck {
 public:
  FlawedProvider(const Context& context, std::shared_ptr<fake::FakeProvider> cloud, Flaw flaw)
      : clock_(context.clock), cloud_(std::move(cloud)), flaw_(flaw) {}

  [[nodiscard]] std::string name() const override { return cloud_->name(); }
  Task<Scope> scope() override { return cloud_->scope(); }

  [[nodiscard]] std::set<SpecField> supported_fields() const override {
    auto fields = cloud_->supported_fields();
    if (flaw_ == Flaw::ignores_options) fields.insert(SpecField::options);
    return fields;
  }

  Task<Lookup> find(InstanceIdentifier id) override {
    DAVIT_CO_TRY(const auto own, co_await scope());
    const Absent absent{own};
    if (flaw_ == Flaw::deaf_to_cancellation) {
      const boost::asio::disable_cancellation deaf;
      co_await boost::asio::this_coro::reset_cancellation_state(deaf);
      DAVIT_CO_CHECK(co_await clock_->sleep_for(10s));
    }
    if (flaw_ == Flaw::needs_the_scope && !id.scope && id.location.empty()) co_return absent;
    const auto lookup = co_await cloud_->find(id);
    if (!lookup) {
      const bool cancelled = lookup.error().code == Code::cancelled;
      if (flaw_ == (cancelled ? Flaw::absent_when_cancelled : Flaw::absent_on_error)) {
        co_return absent;
      }
      co_return lookup;
    }
    if (std::holds_alternative<NotMine>(*lookup) && flaw_ == Flaw::ignores_locations) {
      co_return absent;
    }
    if (std::holds_alternative<Absent>(*lookup) && flaw_ == Flaw::error_when_absent) {
      co_return fail(Code::not_found, "404");
    }
    const auto* instance = std::get_if<InstanceStatus>(&*lookup);
    if (instance == nullptr) co_return lookup;
    if (instance->state() == InstanceState::stopped && flaw_ == Flaw::absent_when_stopped) {
      co_return absent;
    }
    co_return reported(*instance);
  }

  Task<std::vector<InstanceStatus>> list(InstanceFilter filter) override {
    if (flaw_ == Flaw::names_are_patterns && filter.name && filter.name->contains('(')) {
      co_return fail(Code::invalid_argument, "bad regular expression");
    }
    auto all = co_await cloud_->list(filter);
    if (!all && flaw_ == Flaw::empty_list_on_error) co_return std::vector<InstanceStatus>();
    if (all && flaw_ == Flaw::short_list && filter == InstanceFilter() && all->size() > 2) {
      all->erase(all->begin() + 2, all->end());
    }
    if (all && flaw_ == Flaw::cuts_lists_at_25 && all->size() > 25) {
      all->erase(all->begin() + 25, all->end());
    }
    if (all && flaw_ == Flaw::case_sensitive_names && filter.name) {
      std::erase_if(*all, [&](const InstanceStatus& one) { return one.name() != filter.name; });
    }
    co_return all;
  }

  Task<Creation> create(InstanceSpec spec, OwnerMark owner) override {
    if (flaw_ == Flaw::throws) throw std::runtime_error("out of cheese");
    if (flaw_ == Flaw::drops_the_mark) co_return cloud_->add_instance(spec.name);
    if (flaw_ == Flaw::ignores_the_zone) spec.zone.clear();
    for (const auto& other : cloud_->instances()) {
      if (flaw_ == Flaw::adopts_by_name && other.name() == spec.name) co_return other;
      if (flaw_ == Flaw::creates_every_time && other.fields().owner == owner) {
        auto fields = other.fields();
        fields.identifier.id.clear();
        co_return cloud_->add_instance(std::move(fields));
      }
    }
    auto creation = co_await cloud_->create(std::move(spec), std::move(owner));
    if (!creation || !loses_replies) co_return creation;
    const auto* made = std::get_if<InstanceStatus>(&*creation);
    if (made != nullptr && flaw_ == Flaw::powers_on_after_the_reply) {
      cloud_->edit_instance(made->identifier().id,
                            [](auto& fields) { fields.state = InstanceState::stopped; });
    }
    co_return fail(flaw_ == Flaw::lost_reply_is_unreachable ? Code::unreachable : Code::unavailable,
                   "the connection broke");
  }

  Task<void> destroy(InstanceIdentifier id) override {
    if (flaw_ == Flaw::delete_fails_when_gone && !exists(id.id)) {
      co_return fail(Code::not_found, "404");
    }
    co_return co_await cloud_->destroy(std::move(id));
  }

  Task<void> start(InstanceIdentifier id) override { return cloud_->start(std::move(id)); }
  Task<void> stop(InstanceIdentifier id) override { return cloud_->stop(std::move(id)); }
  Task<double> batch_cost(std::size_t count) override { return cloud_->batch_cost(count); }

  Task<void> reboot(InstanceIdentifier id, RebootKind kind) override {
    if (flaw_ == Flaw::reboots_what_is_gone && !exists(id.id)) co_return ok();
    co_return co_await cloud_->reboot(std::move(id), kind);
  }

  Task<std::string> console_output(InstanceIdentifier id) override {
    if (flaw_ == Flaw::console_never_answers) co_return fail(Code::bad_reply, "no base64");
    co_return co_await cloud_->console_output(std::move(id));
  }

  Task<std::vector<InstanceStatus>> find_many(LookupBatch batch) override {
    for (const auto& id : batch.ids) {
      if (flaw_ == Flaw::batch_fails_for_unknown_id && !exists(id)) {
        co_return fail(Code::not_found, "no instance {}", id);
      }
    }
    co_return co_await cloud_->find_many(std::move(batch));
  }

  Task<Attachment> attach_floating_ip(InstanceIdentifier id, FloatingIpSpec spec,
                                      OwnerMark owner) override {
    if (flaw_ == Flaw::allocates_every_time) owner.owner.append(attachments_++, 'x');
    return cloud_->attach_floating_ip(std::move(id), std::move(spec), std::move(owner));
  }

  Task<std::vector<OwnedResource>> list_owned(OwnerFilter filter) override {
    DAVIT_CO_TRY(auto all, co_await cloud_->list_owned(std::move(filter)));
    if (flaw_ == Flaw::cuts_part_lists_at_25 && all.size() > 25) all.resize(25);
    if (flaw_ == Flaw::hides_its_ports) {
      std::erase_if(all, [](const OwnedResource& one) { return one.kind == ResourceKind::port; });
    }
    co_return all;
  }

  Task<void> remove_owned(OwnedResource resource) override {
    const bool gone = std::ranges::count(cloud_->resources(), resource.id, &OwnedResource::id) == 0;
    if (gone && flaw_ == Flaw::release_fails_when_gone) co_return fail(Code::not_found, "404");
    co_return co_await cloud_->remove_owned(std::move(resource));
  }

  [[nodiscard]] std::optional<std::vector<PartName>> parts_of(
      const InstanceSpec& spec) const override {
    if (flaw_ == Flaw::hides_its_ports) return std::nullopt;
    auto named = spec;
    if (flaw_ == Flaw::misnames_its_ports) named.name += "-port";
    return cloud_->parts_of(named);
  }

  Task<bool> remove_if_found(OwnedResource resource) override {
    if (flaw_ == Flaw::removes_whatever_the_mark) {
      DAVIT_CO_CHECK(co_await cloud_->destroy({.id = resource.id}));
      co_return true;
    }
    DAVIT_CO_TRY(const bool found, co_await cloud_->remove_if_found(std::move(resource)));
    co_return found || flaw_ == Flaw::always_confirms;
  }

  Task<void> check_spec(InstanceSpec spec, std::optional<FloatingIpSpec> address) override {
    if (flaw_ == Flaw::check_passes_anything) co_return ok();
    co_return co_await cloud_->check_spec(std::move(spec), std::move(address));
  }

  bool loses_replies = false;

 private:
  [[nodiscard]] bool exists(const std::string& id) const {
    return std::ranges::any_of(cloud_->instances(),
                               [&](const auto& one) { return one.identifier().id == id; });
  }

  Result<InstanceStatus> reported(const InstanceStatus& instance) {
    auto fields = instance.fields();
    if (flaw_ == Flaw::garbles_metadata) fields.metadata["team"] = "a+b";
    if (flaw_ == Flaw::shuffles_interfaces && ++reads_ % 2 == 0) {
      for (auto& address : fields.addresses) address.interface_index = 1 - address.interface_index;
    }
    return InstanceStatus::make(std::move(fields));
  }

  std::shared_ptr<Clock> clock_;
  std::shared_ptr<fake::FakeProvider> cloud_;
  Flaw flaw_;
  int reads_ = 0;
  std::size_t attachments_ = 0;
};

/// A cloud that someone else uses too, and a subject that runs on it.
class SharedCloud {
 public:
  ConformanceSubject subject(Flaw flaw) {
    return {.make = [this, flaw](const Context& context) { return provider(context, flaw); },
            .spec = {.image = "linux",
                     .machine_type = "small",
                     .zone = "zone-b",
                     .interfaces = {{.network = "front"}, {.network = "back"}},
                     .metadata = {{"team", "a b"}}},
            .outages = {[flaw](const Context& context) {
              auto down = std::make_shared<fake::FakeProvider>(context);
              down->inject({.times = fake::Fault::always});
              return std::make_shared<FlawedProvider>(context, down, flaw);
            }},
            .rejected_specs = {{"beos", {.image = "beos", .machine_type = "small"}}},
            .leftovers = [this](const std::string& /*prefix*/) { return leftovers(); },
            .patience = 30s,
            .lost_reply =
                [this, flaw](const Context& context) {
                  auto lossy = provider(context, flaw);
                  lossy->loses_replies = true;
                  return lossy;
                },
            .long_list = 26};
  }

  bool stranger_survived = false;

 private:
  std::shared_ptr<FlawedProvider> provider(const Context& context, Flaw flaw) {
    auto cloud = cloud_.lock();
    if (!cloud) {
      cloud_ = cloud = std::make_shared<fake::FakeProvider>(context);
      cloud->behaviour().latency = 20ms;
      cloud->behaviour().images = {"linux"};
      cloud->add_instance({.name = "stranger", .owner = OwnerMark{"other", "other"}});
    }
    return std::make_shared<FlawedProvider>(context, cloud, flaw);
  }

  std::vector<std::string> leftovers() {
    const auto cloud = cloud_.lock();
    std::vector<std::string> names;
    for (const auto& instance : cloud->instances()) names.push_back(instance.name());
    for (const auto& resource : cloud->resources()) names.push_back(resource.name);
    stranger_survived = std::erase(names, "stranger") == 1;
    return names;
  }

  std::weak_ptr<fake::FakeProvider> cloud_;
};

std::vector<std::string> broken_rules(const ConformanceSubject& subject) {
  std::vector<std::string> rules;
  for (const auto& verdict : check_conformance(subject)) {
    if (verdict.outcome == RuleVerdict::Outcome::broken) rules.push_back(verdict.rule);
  }
  return rules;
}

TEST(Conformance, PassesASoundProviderAndLeavesOthersInstancesAlone) {
  SharedCloud cloud;
  EXPECT_THAT(broken_rules(cloud.subject(Flaw::none)), IsEmpty());
  EXPECT_TRUE(cloud.stranger_survived);
}

TEST(Conformance, EachFlawBreaksItsOwnRuleAndNoOther) {
  const std::vector<std::pair<Flaw, std::string>> cases{
      {Flaw::drops_the_mark, "create"},
      {Flaw::throws, "create"},
      {Flaw::ignores_locations, "lookup-not-mine"},
      {Flaw::absent_on_error, "lookup-cannot-tell"},
      {Flaw::empty_list_on_error, "lookup-cannot-tell"},
      {Flaw::error_when_absent, "lookup-absent"},
      {Flaw::absent_when_stopped, "power-control"},
      {Flaw::needs_the_scope, "provider-id-round-trip"},
      {Flaw::case_sensitive_names, "whole-name-matching"},
      {Flaw::names_are_patterns, "whole-name-matching"},
      {Flaw::shuffles_interfaces, "stable-address-order"},
      {Flaw::creates_every_time, "repeated-create"},
      {Flaw::adopts_by_name, "no-adoption"},
      {Flaw::ignores_the_zone, "spec-fields"},
      {Flaw::ignores_options, "spec-fields"},
      {Flaw::deaf_to_cancellation, "cancellation"},
      {Flaw::absent_when_cancelled, "cancellation"},
      {Flaw::delete_fails_when_gone, "repeated-delete"},
      {Flaw::batch_fails_for_unknown_id, "batch-lookup"},
      {Flaw::allocates_every_time, "floating-ips"},
      {Flaw::release_fails_when_gone, "owned-resources"},
      {Flaw::hides_its_ports, "nothing-leaked"},
      {Flaw::short_list, "complete-list"},
      {Flaw::cuts_lists_at_25, "long-list"},
      {Flaw::cuts_part_lists_at_25, "long-list"},
      {Flaw::lost_reply_is_unreachable, "lost-reply"},
      {Flaw::powers_on_after_the_reply, "lost-reply"},
      {Flaw::misnames_its_ports, "part-names"},
      {Flaw::removes_whatever_the_mark, "confirmed-removal"},
      {Flaw::always_confirms, "confirmed-removal"},
      {Flaw::check_passes_anything, "spec-check"},
      {Flaw::garbles_metadata, "metadata"},
      {Flaw::reboots_what_is_gone, "reboot"},
      {Flaw::console_never_answers, "console-output"},
  };
  for (const auto& [flaw, rule] : cases) {
    SCOPED_TRACE(static_cast<int>(flaw));
    SharedCloud cloud;
    EXPECT_THAT(broken_rules(cloud.subject(flaw)), ElementsAre(rule));
    EXPECT_TRUE(cloud.stranger_survived);
  }
}

TEST(Conformance, FindsACutListWithNoHintFromTheAuthor) {
  SharedCloud cloud;
  auto subject = cloud.subject(Flaw::cuts_lists_at_25);
  subject.long_list.reset();
  EXPECT_THAT(broken_rules(subject), ElementsAre("long-list"));
}

TEST(Conformance, ChecksWhatTheAuthorDeclares) {
  SharedCloud cloud;
  auto subject = cloud.subject(Flaw::none);
  subject.capabilities = {Capability::power_control};
  subject.rejected_specs["image"] = subject.spec;
  EXPECT_THAT(broken_rules(subject), ElementsAre("declared-capabilities", "spec-fields"));
}

TEST(Conformance, MissesNoCapabilityThatIsLeftUndeclared) {
  SharedCloud cloud;
  auto subject = cloud.subject(Flaw::none);
  subject.capabilities = capabilities_of<fake::FakeProvider>();
  ASSERT_EQ(std::erase(*subject.capabilities, Capability::network_lookup), 1U);
  EXPECT_THAT(broken_rules(subject), ElementsAre("declared-capabilities"));
}

TEST(Conformance, ChecksProviderIdsAgainstRealExamples) {
  const auto broken_by = [](const std::string& text, const std::string& id) {
    SharedCloud cloud;
    auto subject = cloud.subject(Flaw::none);
    subject.provider_ids[text] = id;
    return broken_rules(subject);
  };
  EXPECT_THAT(broken_by("fake:///7", "7"), IsEmpty());
  EXPECT_THAT(broken_by("fake://7", "7"), ElementsAre("provider-id-examples")) << "it writes ///";
  EXPECT_THAT(broken_by("fake:///north.7", "7"), ElementsAre("provider-id-examples"));
}

TEST(Conformance, AFailureStatesTheRuleAndWhatWasSeen) {
  SharedCloud cloud;
  EXPECT_NONFATAL_FAILURE(expect_conformance(cloud.subject(Flaw::creates_every_time)),
                          "BROKEN  repeated-create\n"
                          "  rule: create makes no second instance for a mark that it can see\n"
                          "  seen: one mark gave instance vm-00002 and then vm-00004");
  EXPECT_NONFATAL_FAILURE(expect_conformance({}), "`make` is not set");
}

}  // namespace
}  // namespace davit::testing
