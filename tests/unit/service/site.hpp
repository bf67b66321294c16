#pragma once

#include <functional>
#include <string>
#include <vector>

#include <davit/kube/secret.hpp>
#include <davit/service/controllers.hpp>
#include <davit/testing/fake_broker.hpp>
#include <davit/testing/harness.hpp>
#include <davit/testing/matchers.hpp>

#include "support/json.hpp"

namespace davit::service {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;
using Fault = testing::BrokerFault;
using Api = testing::BrokerVerb;

inline constexpr auto secret_resource = kube::SecretObject::resource;

using testing::parse_object;

/// The controllers, the fake broker and its ServiceBroker "data", in the namespace "shop". Unless
/// named otherwise, the instance is "db" and the binding "app".
struct Site {
  Site();

  void add(const kube::Resource& resource, const std::string& name, std::string_view spec);
  /// `more` is merged into a spec that asks for a small database.
  void add_instance(std::string_view more = "{}", const std::string& name = "db");
  void add_binding(std::string_view more = "{}", const std::string& name = "app");
  /// Creates the Secret or sets one key of it.
  void put_secret(const std::string& name, const std::string& key, const std::string& value,
                  const std::string& ns = "shop");
  void patch(const kube::Resource& resource, const std::string& name, std::string_view text);
  void change_instance(std::string_view spec);
  void remove(const kube::Resource& resource, const std::string& name);
  /// Whether the catalog lets instances and bindings be fetched.
  void set_retrievable(bool retrievable);
  void run(Duration span = 10s) { harness.run_for(span); }
  /// Starts the manager, so that it knows the objects that follow to be new.
  void start() { run(0s); }
  /// Adds the instance, and perhaps the binding, and runs until they are ready.
  void provision(std::string_view more = "{}");
  void provision_and_bind();

  /// Empty if there is none.
  [[nodiscard]] json::Object stored(const kube::Resource& resource, const std::string& name);
  [[nodiscard]] kube::SecretObject secret(const std::string& name);
  [[nodiscard]] bool exists(const kube::Resource& resource, const std::string& name);
  /// A field of the status, as text.
  [[nodiscard]] std::string status(const std::string& field = "phase",
                                   const std::string& name = "db");
  /// "False Reason: message", of the instance, binding or broker of that name.
  [[nodiscard]] std::string condition(const std::string& name, const std::string& type = "Synced");
  [[nodiscard]] std::vector<std::string> event_reasons(const std::string& name) const;
  /// The methods of the requests that change something.
  [[nodiscard]] std::vector<std::string> changes() const;
  [[nodiscard]] json::Object last_body() const;
  /// The logs, the events and every object but the Secrets.
  [[nodiscard]] std::string all_that_is_shown();

  Options options;
  /// Replaces `add_controllers`, if set before the first run.
  std::function<void(runtime::Manager&)> setup;
  testing::Harness harness;
  testing::FakeBroker broker;
};

class SiteTest : public ::testing::Test, public Site {};

}  // namespace davit::service
