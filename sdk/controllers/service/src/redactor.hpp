#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "parameters.hpp"

namespace davit::service {

/// Makes a broker's words fit for a status, an event or a log.
class Redactor {
 public:
  void hide(const std::vector<Secret>& secrets);
  /// A credential that is a JSON object or array is hidden leaf by leaf too.
  void hide_credential(const Secret& credential);
  /// For when the broker may know a secret that we no longer do.
  void withhold_all() { withholding_ = true; }

  /// `text` without the secrets, and cut short. Empty when withholding.
  [[nodiscard]] std::string clean(std::string_view text) const;
  /// "`ours`: `theirs`", with the latter cleaned.
  [[nodiscard]] std::string quote(std::string ours, std::string_view theirs) const;

 private:
  std::vector<Secret> secrets_;
  bool withholding_ = false;
};

/// The secret parameters that brokers were sent, which they may quote after a Secret has changed
/// or gone. It is only in memory.
class SentSecrets {
 public:
  /// Keeps the values behind the record's digests and `current`, which may be null, and gives a
  /// redactor of them. That withholds everything if any are unknown.
  Redactor recall(const kube::ObjectKey& key, const Record& record, const Parameters* current);
  /// For another's redactor, such as that of the instance's binding.
  void hide_in(Redactor& redactor, const kube::ObjectKey& key, const Record& record) const;
  void forget(const kube::ObjectKey& key) { by_object_.erase(key); }

 private:
  using ByDigest = std::map<std::string, std::vector<Secret>>;
  std::map<kube::ObjectKey, ByDigest> by_object_;
};

}  // namespace davit::service
