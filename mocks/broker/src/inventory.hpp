#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <davit/testing/fake_broker.hpp>

namespace davit::testing::osb {

/// A request, taken apart.
struct ParsedRequest {
  std::optional<BrokerVerb> verb;
  BrokerResource resource;
  bool has_parameters = false;
  bool accepts_incomplete = false;
  std::string operation;
  /// The operation that it starts is to fail.
  bool doomed = false;

  static ParsedRequest of(const http::Request& request);
};

http::Response json_reply(int status, std::string body, std::optional<Duration> retry_after = {});
http::Response error_reply(int status, std::string_view description, std::string_view code = "");

/// The fake broker's resources and their operations.
class Inventory {
 public:
  Inventory(Context context, FakeBrokerOptions options);

  [[nodiscard]] FakeBrokerOptions& options() { return options_; }
  http::Response serve(const ParsedRequest& parsed);
  std::vector<BrokerResource> list(bool bindings);
  void erase(const std::string& id);

 private:
  /// The instance's id and the binding's.
  using Key = std::pair<std::string, std::string>;
  struct Operation {
    std::string id;
    TimePoint ends;
    bool doomed = false;
    /// Empty for a deletion.
    std::optional<BrokerResource> result;
    bool running = true;
  };

  void finish_due_operations();
  [[nodiscard]] bool is_busy(const Key& key) const;
  [[nodiscard]] bool is_offered(const broker::Subject& subject) const;

  http::Response create(const Key& key, const ParsedRequest& parsed);
  http::Response update(const Key& key, const ParsedRequest& parsed);
  http::Response remove(const Key& key, const ParsedRequest& parsed);
  [[nodiscard]] http::Response fetch(const Key& key) const;
  [[nodiscard]] http::Response poll(const Key& key, const ParsedRequest& parsed) const;

  /// Makes the change now and gives nothing, or starts an operation and gives its 202.
  std::optional<http::Response> change(const Key& key, const ParsedRequest& parsed,
                                       std::optional<BrokerResource> result);
  void store(const Key& key, const std::optional<BrokerResource>& result);
  [[nodiscard]] http::Response accepted(const Key& key) const;

  Context context_;
  FakeBrokerOptions options_;
  std::map<Key, BrokerResource> resources_;
  /// Those whose creation is under way, or has failed.
  std::set<Key> incomplete_;
  /// The last of each resource.
  std::map<Key, Operation> operations_;
  int operations_started_ = 0;
};

}  // namespace davit::testing::osb
