#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <davit/http/transport.hpp>

namespace davit::testing {

/// A transport that answers from a script, and keeps to each request's deadline and body limit.
/// Copies share the script and the record.
///
///     ScriptedTransport cloud(sim.context());
///     cloud.on("GET", "/servers/*").reply(503).after(2s).reply(200, R"({"id": "7"})");
///
/// A request that no route matches fails with `Code::unsupported`.
class ScriptedTransport final : public http::Transport {
 public:
  struct Chunk {
    std::string bytes;
    /// From the read that asks for it.
    Duration delay{};
  };
  enum class StreamEnd { clean, broken, silent };

  /// The answers to one kind of request. Each is used once, in order, and the last one repeats.
  class Route {
   public:
    using Handler = std::function<Result<http::Response>(const http::Request&)>;

    /// A body is labelled as JSON unless `header` says otherwise.
    Route& reply(int status, std::string body = "");
    Route& reply(http::Response response);
    /// Answers with whatever `handler` makes of the request.
    Route& call(Handler handler);
    Route& fail(Error error);
    Route& fail(Code code);
    /// Never answers.
    Route& hang();
    /// `send` gets the chunks joined.
    Route& stream(int status, std::vector<Chunk> chunks, StreamEnd end = StreamEnd::clean);

    /// Sets a header of the answer that was added last.
    Route& header(std::string name, std::string value);
    /// Delays the answer that is added next.
    Route& after(Duration delay);

    /// How many requests it has taken.
    [[nodiscard]] int calls() const { return calls_; }

   private:
    friend ScriptedTransport;
    struct Answer {
      Duration delay{};
      /// Null to hang.
      Handler handler;
      http::Headers headers;
      std::vector<Chunk> chunks;
      StreamEnd end = StreamEnd::clean;
    };

    Route& add(Answer answer);
    Answer take();

    std::vector<Answer> answers_;
    std::size_t used_ = 0;
    Duration next_delay_{};
    int calls_ = 0;
  };

  explicit ScriptedTransport(Context context);

  /// `pattern` is a whole path or an absolute URL. "*" stands for any method or any one segment,
  /// and a query names parameters that must be among the request's. Of the routes that match, the
  /// one that names the most parameters wins, and then the newest.
  Route& on(std::string method, std::string_view pattern);

  /// Every request so far, scripted or not.
  [[nodiscard]] const std::vector<http::Request>& requests() const;
  /// Those that match, as for `on`.
  [[nodiscard]] std::vector<http::Request> requests(std::string method,
                                                    std::string_view pattern) const;

  /// Gives copies of this transport.
  [[nodiscard]] http::TransportFactory factory() const;
  /// What each call of the factory asked for.
  [[nodiscard]] const std::vector<http::TransportOptions>& factory_calls() const;

  Task<http::Response> send(http::Request request) override;
  Task<http::StreamedResponse> open(http::Request request) override;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace davit::testing
