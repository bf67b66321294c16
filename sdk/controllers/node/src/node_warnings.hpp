#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <davit/kube/node.hpp>
#include <davit/runtime/events.hpp>

namespace davit::node {

/// Warns about a Node when the reason changes, and not on every period.
class NodeWarnings {
 public:
  explicit NodeWarnings(std::shared_ptr<runtime::EventRecorder> events)
      : events_(std::move(events)) {}

  /// `reason` must be a literal.
  void report(const kube::Node& node, std::string_view reason, std::string message) {
    if (std::exchange(last_reasons_[node.metadata.uid], reason) == reason) return;
    events_->warning(node, std::string(reason), std::move(message));
  }

  void forget(const std::string& uid) { last_reasons_.erase(uid); }
  void forget_all() { last_reasons_.clear(); }

 private:
  std::shared_ptr<runtime::EventRecorder> events_;
  /// By UID.
  std::map<std::string, std::string_view> last_reasons_;
};

}  // namespace davit::node
