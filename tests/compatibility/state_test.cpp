#include <set>

#include <gmock/gmock.h>

#include <davit/balancer/names.hpp>
#include <davit/core/text.hpp>
#include <davit/testing/matchers.hpp>

#include "balancer/src/record.hpp"
#include "machine/src/resources.hpp"
#include "pool/src/resources.hpp"
#include "releases.hpp"
#include "scenes.hpp"
#include "service/src/resources.hpp"
#include "update/src/node_rollout.hpp"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

constexpr std::uint64_t recording_seed = 1;
constexpr std::uint64_t loading_seed = 2;

/// The paths at which `whole` lacks something of `part`.
void find_losses(const json::Value& part, const json::Value* whole, const std::string& path,
                 Lines& losses) {
  if (whole != nullptr && part.is_object() && whole->is_object()) {
    for (const auto& [key, value] : part.get_object()) {
      find_losses(value, whole->get_object().if_contains(key), path + "." + std::string(key),
                  losses);
    }
  } else if (whole != nullptr && part.is_array() && whole->is_array()) {
    for (std::size_t at = 0; at < part.get_array().size(); ++at) {
      find_losses(part.at(at), whole->get_array().if_contains(at), path + "[]", losses);
    }
  } else if (whole == nullptr || *whole != part) {
    losses.push_back(path);
  }
}

Lines losses_in(json::View saved, const json::Object& kept, std::string_view member) {
  Lines losses;
  if (saved[member].exists()) {
    find_losses(saved[member].to_value(), kept.if_contains(member),
                fmt::format("{}.{}", saved["kind"].text(), member), losses);
  }
  return losses;
}

template <class... Types>
std::optional<json::Object> read_and_written(json::View saved) {
  std::optional<json::Object> written;
  const auto attempt = [&]<class T>() {
    if (T::resource.kind == saved["kind"].text()) written = T::from_json(saved).value().to_json();
  };
  (attempt.template operator()<Types>(), ...);
  return written;
}

Lines losses_in_record(json::View service) {
  const auto text = service["metadata"]["annotations"][balancer::record_annotation].text();
  const auto record = balancer::own_record(kube::ObjectMeta::from_json(service["metadata"]));
  if (!record) return {"all of " + text};
  auto saved = object_in(text);
  saved.erase("digest");
  const json::Value written = record->to_json();
  Lines losses;
  find_losses(saved, &written, "record", losses);
  return losses;
}

Lines only_holdings(Lines lines) {
  std::erase_if(lines, [](const auto& line) { return !line.starts_with("holds "); });
  return lines;
}

bool is_settled(const std::filesystem::path& file) {
  return file.stem().string().ends_with("-settled");
}

class ReleasedState : public ::testing::TestWithParam<std::filesystem::path> {
 protected:
  [[nodiscard]] Lines released_outcome() const {
    Lines lines;
    for (const auto line : sample["outcome"].items()) lines.push_back(line.text());
    return lines;
  }

  json::Document document = sample_document(GetParam());
  json::View sample = document.root();
};

TEST_P(ReleasedState, IsReadWhole) {
  for (const auto saved : sample["objects"].items()) {
    const auto kind = saved["kind"].text();
    if (kind == "Service") {
      EXPECT_EQ(losses_in_record(saved), Lines());
    }
    const auto written =
        read_and_written<machine::Machine, machine::CloudCluster, pool::MachineDeployment,
                         pool::MachineSet, pool::MachineHealthCheck, service::ServiceBroker,
                         service::ServiceInstance, service::ServiceBinding, update::NodeRollout,
                         update::NodeShadow>(saved);
    EXPECT_EQ(written.has_value(), saved["apiVersion"].text().starts_with("davit.dev/"));
    if (!written) continue;
    EXPECT_EQ(losses_in(saved, *written, "status"), Lines());
    // The specs that a controller writes.
    if (kind == "NodeShadow" || kind == "MachineSet") {
      EXPECT_EQ(losses_in(saved, *written, "spec"), Lines());
    }
  }
}

TEST_P(ReleasedState, EndsAsItDidUnderItsReleaseAndThenLeaksNothing) {
  World world(loading_seed);
  world.load(sample);
  world.cloud.reset_request_counts();
  EXPECT_EQ(world.outcome(), released_outcome());
  if (is_settled(GetParam())) {
    EXPECT_EQ(world.cloud.writes(), 0);
  }

  const auto is_cluster = [](json::View one) { return one["kind"].text() == "CloudCluster"; };
  // Otherwise the servers are the user's own.
  if (!sample["brokerRequests"].exists() &&
      std::ranges::none_of(sample["objects"].items(), is_cluster)) {
    return;
  }
  world.remove_users_objects();
  const auto left = world.outcome();
  EXPECT_EQ(only_holdings(left), Lines());
  EXPECT_FALSE(json::write(world.save()).contains("finalizers")) << ::testing::PrintToString(left);
}

TEST_P(ReleasedState, PassesTodaysSchemasUnpruned) {
  RealTimeLoop loop;
  auto client = upgraded_cluster().client(loop.context());
  for (const auto saved : sample["objects"].items()) {
    if (!saved["apiVersion"].text().starts_with("davit.dev/")) continue;
    kube::Target target{.resource = World::resource_of(saved["kind"].text()),
                        .key = World::key_of(saved)};
    auto object = saved.to_value().as_object();
    object["metadata"] = kube::ObjectMeta{.name = target.key.name, .ns = target.key.ns}.to_json();
    ASSERT_THAT(loop.run(client.create(target, object)), IsOk());
    target.subresource = "status";
    const auto kept = loop.run(client.merge_patch(target, object));
    target.subresource.clear();
    EXPECT_THAT(loop.run(client.remove(target, kube::DeleteOptions())), IsOk());
    ASSERT_THAT(kept, IsOk());
    for (const auto* member : {"spec", "status"}) {
      EXPECT_EQ(losses_in(saved, kept->root().to_value().as_object(), member), Lines());
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, ReleasedState, ::testing::ValuesIn(released("state")),
                         [](const auto& sample) {
                           auto name =
                               sample.param.parent_path().parent_path().filename().string() + "_" +
                               sample.param.stem().string();
                           std::ranges::replace_if(
                               name, [](char c) { return c == '.' || c == '-'; }, '_');
                           return name;
                         });

TEST(ReleasedBackups, BringBackTheSameResources) {
  int restored = 0;
  for (const auto& file : released("state")) {
    if (!is_settled(file)) continue;
    const auto sample = sample_document(file);
    World world(loading_seed);
    world.load(sample.root(), true);
    Lines expected;
    for (const auto line : sample.root()["outcome"].items()) expected.push_back(line.text());
    EXPECT_EQ(only_holdings(world.outcome()), only_holdings(expected)) << file;
    ++restored;
  }
  EXPECT_GT(restored, 0);
}

TEST(ReleasedMachines, SpareAUsersCopyOfTheirServerAndVolume) {
  for (const auto& file : released("state/machine-settled.json")) {
    const auto sample = sample_document(file);
    World world(loading_seed);
    world.load(sample.root());
    world.run_for(1h);
    Lines copies;
    for (const auto& [collection, name] :
         {std::pair("servers", "worker"), std::pair("volumes", "worker-data")}) {
      for (const auto item : sample.root()[collection].items()) {
        if (item["name"].text() != name) continue;
        const auto id = world.cloud.copy(collection, item["id"].text());
        copies.push_back(fmt::format("holds {} '{}' {}", collection, name, id));
      }
    }
    ASSERT_EQ(copies.size(), 2);
    world.remove_users_objects();
    auto left = only_holdings(world.outcome());
    // Nova gave the copy a port of its own.
    std::erase_if(left, [](const auto& line) { return line.starts_with("holds ports ''"); });
    EXPECT_EQ(left, copies);
    EXPECT_FALSE(json::write(world.save()).contains("finalizers"));
  }
}

TEST(ReleasedLeases, HoldTodaysManagerBackUntilTheyEnd) {
  for (const auto& file : released("state/nodes-stopped-and-absent.json")) {
    const auto sample = sample_document(file);
    World world(loading_seed);
    world.load(sample.root());
    world.restart();
    world.run_for(14s);
    EXPECT_EQ(world.server.count({.verb = "patch"}) + world.server.count({.verb = "create"}), 0);
    world.run_for(10s);
    EXPECT_THAT(json::write(world.save()), ::testing::HasSubstr(R"("leaseTransitions":1)"));
  }
}

/// "name type" for each metric in Prometheus's text, and "name{label}" for each of its labels.
void note_metrics(std::string_view text, std::set<std::string>& names) {
  std::string_view metric;
  for (const auto line : text::split(text, '\n')) {
    if (line.starts_with("# TYPE ")) {
      metric = text::split(line, ' ').at(2);
      names.emplace(line.substr(line.find(metric)));
    }
    if (line.starts_with('#') || !line.contains('{')) continue;
    for (const auto pair : text::split(line.substr(line.find('{') + 1), ',')) {
      names.insert(fmt::format("{}{{{}}}", metric, pair.substr(0, pair.find('='))));
    }
  }
}

std::string with_an_item_a_line(const json::Object& sample) {
  Lines members;
  for (const auto& [key, value] : sample) {
    auto text = json::write(value);
    if (value.is_array()) {
      Lines items;
      for (const auto& item : value.get_array()) items.push_back("  " + json::write(item));
      text = fmt::format("[\n{}\n ]", text::join(items, ",\n"));
    }
    members.push_back(fmt::format(" \"{}\": {}", std::string_view(key), text));
  }
  return fmt::format("{{\n{}\n}}\n", text::join(members, ",\n"));
}

TEST(TodaysSamples, ShowEveryReleasedMetric) {
  std::set<std::string> metrics;
  for (const auto& scene : all_scenes()) {
    World world(recording_seed);
    world.restart();
    EXPECT_NO_THROW(scene.play(world)) << scene.name;
    auto sample = world.save();
    const auto outcome = world.outcome();
    sample["outcome"] = json::Array(outcome.begin(), outcome.end());
    save_sample(fmt::format("state/{}.json", scene.name), with_an_item_a_line(sample));
    note_metrics(world.sim.metrics(), metrics);
  }
  save_sample("metrics.txt", text::join(Lines(metrics.begin(), metrics.end()), "\n") + "\n");
  for (const auto& file : released("metrics.txt")) {
    for (const auto& line : sample_lines(file)) EXPECT_TRUE(metrics.contains(line)) << line;
  }
}

}  // namespace
}  // namespace davit::testing
