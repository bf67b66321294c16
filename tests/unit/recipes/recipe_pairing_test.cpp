#include <sstream>

#include <gtest/gtest.h>

#include "sites.hpp"
#include "web_server.hpp"

// The recipe of docs/owned-resources.md gives one instance or none, whatever happens.
namespace davit::testing::pairing {
namespace {

/// The manual's file, in memory.
struct TroubledFile {
  Run* run = nullptr;
  std::string text;
  int marks_made = 0;

  Result<owned::Record> load() {
    if (text.empty()) return owned::Record{.mark = {"test", std::to_string(++marks_made)}};
    DAVIT_TRY(const auto document, json::Document::parse(text));
    return owned::Record::from_json(document.root());
  }

  Result<void> save(const owned::Record& record) {
    return run->save([&] { text = json::write(record.to_json()); });
  }
};

/// Someone who runs the program, and runs it again if it fails.
class Person {
 public:
  Person(Run& run, bool on_openstack)
      : run_(&run),
        site_(on_openstack ? make_openstack_site(run) : make_fake_site(run)),
        file_{.run = &run} {}

  Result<void> create() {
    std::ostringstream log;
    DAVIT_CHECK(example::create_web(new_process(), file_, log));
    return ok();
  }

  Result<void> remove() { return example::remove_web(new_process(), file_); }

  /// Says what is wrong, if the cloud does not hold `wanted` then and later.
  std::string insist(Result<void> (Person::*program)(), const Site::Contents& wanted) {
    auto result = (this->*program)();
    // Once for the crash, and once for the fault.
    for (int reruns = 0; !result && reruns < 2; ++reruns) result = (this->*program)();
    run_->end_mishaps();
    if (!result) return "it keeps failing: " + result.error().message;
    run_->sim.run_for(run_->options.settle_time * 2);
    const auto found = site_->contents();
    if (found == wanted) return {};
    return fmt::format("the cloud holds {}; the record is {}", ::testing::PrintToString(found),
                       file_.text);
  }

 private:
  BlockingCloud new_process() {
    const auto process = run_->start_process();
    const Cloud cloud(run_->context, site_->connect(process), run_->options);
    return BlockingCloud::on(run_->sim, cloud).with_stop_token(process);
  }

  Run* run_;
  std::unique_ptr<Site> site_;
  TroubledFile file_;
};

Story create_until_done(bool on_openstack) {
  return [on_openstack](Run& run) {
    Person person(run, on_openstack);
    const auto wrong = person.insist(
        &Person::create, {{"floating_ip", 1}, {"instance", 1}, {"port", 1}, {"volume", 1}});
    return wrong.empty() ? person.insist(&Person::remove, {}) : wrong;
  };
}

/// A mishap in the create leaves it unfinished.
Story create_once_and_remove(bool on_openstack) {
  return [on_openstack](Run& run) {
    Person person(run, on_openstack);
    std::ignore = person.create();
    return person.insist(&Person::remove, {});
  };
}

TEST(Recipe, SurvivesEachMishapWithTheDefaultSettleTime) {
  EXPECT_GT(try_each_mishap(create_until_done(false), {}), 10);
  EXPECT_GT(try_each_mishap(create_once_and_remove(false), {}), 10);
}

/// A run on OpenStack has five times the calls.
constexpr int openstack_stride = 59;

class RecipePairing : public ::testing::TestWithParam<Mishap> {};

TEST_P(RecipePairing, MakesOneOnTheFake) {
  EXPECT_GT(try_each_pairing(create_until_done(false), GetParam()), 1);
}

TEST_P(RecipePairing, LeavesNothingOnTheFake) {
  EXPECT_GT(try_each_pairing(create_once_and_remove(false), GetParam()), 1);
}

TEST_P(RecipePairing, MakesOneOnOpenStack) {
  EXPECT_GT(try_each_pairing(create_until_done(true), GetParam(), openstack_stride), 1);
}

TEST_P(RecipePairing, LeavesNothingOnOpenStack) {
  EXPECT_GT(try_each_pairing(create_once_and_remove(true), GetParam(), openstack_stride), 1);
}

INSTANTIATE_TEST_SUITE_P(After, RecipePairing, ::testing::ValuesIn(all_mishaps()),
                         [](const auto& test) { return name_of(test.param); });

}  // namespace
}  // namespace davit::testing::pairing
