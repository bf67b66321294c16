#include "redactor.hpp"

#include <algorithm>

#include <davit/broker/detail/spellings.hpp>
#include <davit/core/detail/text.hpp>

namespace davit::service {

void Redactor::hide(const std::vector<Secret>& secrets) {
  for (const auto& secret : secrets) {
    if (secret.empty()) continue;
    for (const auto& spelling : broker::spellings_of(secret))
      spellings_.push_back(spelling.reveal());
  }
}

void Redactor::hide_credential(const Secret& credential) {
  std::vector secrets{credential};
  if (const auto nested = json::Document::parse(credential.reveal())) {
    collect_leaves(nested->root(), secrets);
  }
  hide(secrets);
}

std::string Redactor::clean(std::string_view text) const {
  constexpr std::size_t longest = 1024;
  if (withholding_) return {};
  // All are marked before any is replaced, since secrets may overlap.
  std::vector<bool> hidden(std::min(text.size(), 2 * longest));
  for (const auto& spelling : spellings_) {
    for (auto at = text.find(spelling); at < hidden.size(); at = text.find(spelling, at + 1)) {
      std::fill_n(hidden.begin() + static_cast<std::ptrdiff_t>(at),
                  std::min(spelling.size(), hidden.size() - at), true);
    }
  }
  std::string cleaned;
  for (std::size_t at = 0; at < hidden.size(); ++at) {
    if (!hidden[at]) {
      cleaned += text[at];
    } else if (at == 0 || !hidden[at - 1]) {
      cleaned += "[redacted]";
    }
  }
  return detail::abbreviate(detail::to_valid_utf8(cleaned), longest);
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
