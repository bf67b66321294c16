#include "redactor.hpp"

#include <davit/core/text.hpp>
#include <davit/kit/quote.hpp>

namespace davit::service {

void Redactor::hide(const std::vector<Secret>& secrets) {
  secrets_.insert(secrets_.end(), secrets.begin(), secrets.end());
}

void Redactor::hide_credential(const Secret& credential) {
  secrets_.push_back(credential);
  if (const auto nested = json::Document::parse(credential.reveal())) {
    collect_leaves(nested->root(), secrets_);
  }
}

std::string Redactor::clean(std::string_view text) const {
  constexpr std::size_t longest = 1024;
  if (withholding_) return {};
  const auto cleaned = kit::without_secrets(text, secrets_, 2 * longest);
  return text::abbreviate(text::to_valid_utf8(cleaned), longest);
}

std::string Redactor::quote(std::string ours, std::string_view theirs) const {
  if (theirs.empty()) return ours;
  if (withholding_) {
    return std::move(ours) +
           " (the broker's words are withheld: they may quote a parameter Secret that has changed)";
  }
  return std::move(ours) + ": " + clean(theirs);
}

Redactor SentSecrets::recall(const kube::ObjectKey& key, const Record& record,
                             const Parameters* current) {
  auto& known = by_object_[key];
  ByDigest kept;
  if (current != nullptr && !current->config.secrets_digest.empty()) {
    kept.emplace(current->config.secrets_digest, current->secrets);
  }
  for (const auto* config : {&record.applied, &record.attempted}) {
    kept.insert(known.extract(config->secrets_digest));
  }
  known = std::move(kept);
  if (known.empty()) forget(key);
  Redactor redactor;
  hide_in(redactor, key, record);
  return redactor;
}

void SentSecrets::hide_in(Redactor& redactor, const kube::ObjectKey& key,
                          const Record& record) const {
  const auto found = by_object_.find(key);
  for (const auto* config : {&record.applied, &record.attempted}) {
    const auto& digest = config->secrets_digest;
    const bool known =
        digest.empty() || (found != by_object_.end() && found->second.contains(digest));
    if (!known && record.broker_may_hold_it()) redactor.withhold_all();
  }
  if (found == by_object_.end()) return;
  for (const auto& sent : found->second) redactor.hide(sent.second);
}

}  // namespace davit::service
