#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include <davit/core/file.hpp>
#include <davit/core/sync.hpp>
#include <davit/kube/client.hpp>

namespace davit::command {

struct AccessOptions {
  /// If empty, the cluster's own client CA is looked up, unless `skip_lookup`.
  std::string client_ca_file;
  bool skip_lookup = false;
  /// How long the API server's answers are kept.
  Duration token_ttl = std::chrono::seconds(10);
  Duration allowed_ttl = std::chrono::seconds(10);
  Duration denied_ttl = std::chrono::seconds(10);
};

/// The API server's recent answers, within a fixed size. Refusals give way to the rest, so a flood
/// of bad tokens cannot push a good one out.
class AnswerCache {
 public:
  struct Answer {
    json::Value value;
    bool is_refusal = false;
    TimePoint expires;
  };

  [[nodiscard]] std::optional<Answer> find(const std::string& question, TimePoint now) const;
  void add(std::string question, Answer answer, TimePoint now);

 private:
  struct Entry {
    Answer answer;
    std::size_t bytes = 0;
  };

  std::map<std::string, Entry> entries_;
};

/// Asks the API server who sent a request, and whether they may have its path.
class AccessCheck {
 public:
  AccessCheck(const kube::Client& authenticator, const kube::Client& authorizer,
              AccessOptions options);

  /// Fails if `client_ca_file` is unusable.
  Result<void> start();

  /// `Code::unauthenticated` for bad credentials, `Code::permission_denied` for a refusal, and
  /// another code if it cannot tell. The message is fit for the sender.
  Task<void> check(http::Request request, std::string path, std::string certificate_chain);

 private:
  enum class Question { client_ca, token, access };

  /// The user, as the fields of a SubjectAccessReview.
  Task<json::Object> authenticate(std::string token, std::string certificate_chain);
  Task<json::Object> user_of_certificate(std::string chain);
  Task<std::string> client_ca();
  Task<AnswerCache::Answer> ask(Question question, json::Object spec);
  Task<AnswerCache::Answer> ask_server(Question question, json::Object spec);
  Result<void> read_client_ca_file();

  Context context_;
  kube::Client authenticator_;
  kube::Client authorizer_;
  AccessOptions options_;
  AnswerCache cache_;
  /// Bounds the requests that wait, and of those the ones that are sent.
  Semaphore waiting_;
  Semaphore asking_;
  FileReader files_;
  std::string client_ca_;
  TimePoint next_client_ca_read_ = TimePoint::min();
  TimePoint next_warning_ = TimePoint::min();
};

}  // namespace davit::command
