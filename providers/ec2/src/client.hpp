#pragma once

#include <functional>
#include <memory>

#include "session.hpp"

namespace davit::ec2 {

using ItemVisitor = std::function<Result<void>(xml::Element)>;

/// The requests of one operation. All use the same credentials, so an answer belongs to `scope`
/// even if the credentials are swapped meanwhile.
class Client {
 public:
  static Task<Client> begin(std::shared_ptr<Session> session);

  [[nodiscard]] Session& session() const { return *session_; }
  [[nodiscard]] const Config& config() const { return session_->config(); }
  [[nodiscard]] const Identity& identity() const { return *identity_; }
  [[nodiscard]] const Scope& scope() const { return identity_->scope; }

  /// Keeps `secret` out of this client's errors.
  void conceal(Secret secret) { secrets_.push_back(std::move(secret)); }

  [[nodiscard]] Task<Reply> send(Call call) const;
  /// `send`, with a refusal as an error.
  [[nodiscard]] Task<xml::Document> fetch(Call call) const;
  /// Visits the items of the element `set` on every page, or fails.
  [[nodiscard]] Task<void> list(Call call, const char* set, ItemVisitor visit) const;

 private:
  Client(std::shared_ptr<Session> session, std::shared_ptr<const Identity> identity)
      : session_(std::move(session)), identity_(std::move(identity)) {}

  std::shared_ptr<Session> session_;
  std::shared_ptr<const Identity> identity_;
  std::vector<Secret> secrets_;
};

/// For a step that only reads: its failure leaves the caller no doubt about what was made.
template <class T>
Task<T> harmless(Task<T> step) {
  auto result = co_await std::move(step);
  if (!result && result.error().code != Code::cancelled &&
      may_have_taken_effect(result.error().code)) {
    result.error().code = Code::unreachable;
  }
  co_return result;
}

}  // namespace davit::ec2
