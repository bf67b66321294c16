#pragma once

#include <functional>
#include <memory>

#include <davit/kit/effect_tracker.hpp>

#include "session.hpp"

namespace davit::ec2 {

using PageVisitor = std::function<Result<void>(const xml::Document&)>;

/// The items of every page, with the documents that hold them.
struct Items : std::vector<xml::Element> {
  std::vector<xml::Document> pages;
};

/// The requests of one operation. All use the same credentials, so an answer belongs to `scope`
/// even if the credentials are swapped meanwhile.
class Client {
 public:
  /// `effects` must outlive the client and its copies.
  static Task<Client> begin(std::shared_ptr<Session> session, kit::EffectTracker& effects);

  [[nodiscard]] Session& session() const { return *session_; }
  [[nodiscard]] kit::EffectTracker& effects() const { return *effects_; }
  [[nodiscard]] const Config& config() const { return session_->config(); }
  [[nodiscard]] const Identity& identity() const { return *identity_; }
  [[nodiscard]] const Scope& scope() const { return identity_->scope; }
  [[nodiscard]] Memory& memory() const;

  /// Keeps `secret` out of this client's errors.
  void conceal(Secret secret) { secrets_.push_back(std::move(secret)); }

  [[nodiscard]] Task<Reply> send(Call call) const;
  /// `send`, with a refusal as an error.
  [[nodiscard]] Task<xml::Document> fetch(Call call) const;
  /// `send`, with any refusal but `aws_code` as an error. False for that one.
  [[nodiscard]] Task<bool> send_unless(std::string_view aws_code, Call call) const;
  /// The items of the element `set`.
  [[nodiscard]] Task<Items> list(Call call, const char* set) const;
  /// For a list that is too long to hold as XML.
  [[nodiscard]] Task<void> list_pages(Call call, const char* set, PageVisitor visit) const;

 private:
  Client(std::shared_ptr<Session> session, std::shared_ptr<const Identity> identity,
         kit::EffectTracker& effects)
      : session_(std::move(session)), identity_(std::move(identity)), effects_(&effects) {}

  std::shared_ptr<Session> session_;
  std::shared_ptr<const Identity> identity_;
  kit::EffectTracker* effects_;
  std::vector<Secret> secrets_;
};

}  // namespace davit::ec2
