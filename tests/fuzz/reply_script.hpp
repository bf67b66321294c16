#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <davit/http/transport.hpp>
#include <davit/testing/simulation.hpp>

namespace davit::fuzz {

/// The credentials of every client. A refusal's "$ECHO" becomes those that its request bore.
inline constexpr std::string_view client_password = "Pw7+kestrel";
inline constexpr std::string_view client_token = "Tk9/heron";

/// A fuzzer's input as a server in memory. The first line names an operation, and replies follow:
///
///     find
///     @429 GET /servers|7
///     {"message": "$ECHO"}
///
/// A reply has a status, words that a request must all hold, and a `Retry-After` behind the bar. A
/// request takes the first unused reply that fits, or else the last that does.
class ReplyScript final : public http::Transport {
 public:
  struct Exchange {
    /// The method, the URL and the body.
    std::string request;
    http::Response response;
  };

  /// `fallback` has the same form, and answers what `input` does not.
  explicit ReplyScript(std::string_view input, std::string_view fallback = "");

  [[nodiscard]] std::string_view operation() const { return operation_; }
  [[nodiscard]] const std::vector<Exchange>& exchanges() const { return exchanges_; }
  /// Those whose request holds all of `words`.
  [[nodiscard]] std::vector<http::Response> replies_to(std::string_view words) const;

  Task<http::Response> send(http::Request request) override;

 private:
  struct Reply {
    int status = 0;
    std::string_view words;
    std::string_view retry_after;
    std::string_view body;
    bool used = false;
  };

  static std::vector<Reply> read_replies(std::string_view text);
  static const Reply* take(std::vector<Reply>& replies, std::string_view request);
  Result<http::Response> answer(const http::Request& request);

  std::string_view operation_;
  std::vector<Reply> replies_;
  std::vector<Reply> fallback_;
  std::vector<Exchange> exchanges_;
};

/// One run of a client against a `ReplyScript`, on virtual time. It borrows its arguments.
class Conversation {
 public:
  explicit Conversation(std::string_view input, std::string_view fallback = "");

  [[nodiscard]] const Context& context() const { return loop_.context(); }
  [[nodiscard]] const std::shared_ptr<ReplyScript>& server() const { return server_; }
  [[nodiscard]] http::TransportFactory factory() const;

  /// Also requires that the task ends, throws nothing, and shows no credential.
  template <class T>
  Result<T> run(Task<T> task) {
    auto result = loop_.run(std::move(task));
    if (!result) check(result.error());
    require_no_credential(loop_.logs());
    return result;
  }

  void require_no_credential(std::string_view shown) const;

 private:
  void check(const Error& error) const;

  testing::Simulation loop_;
  std::shared_ptr<ReplyScript> server_;
  /// The fuzzer learns a credential from comparisons, and may then write it where an id belongs.
  bool input_has_credential_;
};

}  // namespace davit::fuzz
