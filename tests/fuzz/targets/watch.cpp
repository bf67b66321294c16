// The body of a watch, whole and in chunks.
#include <algorithm>

#include <davit/core/text.hpp>
#include <davit/kube/client.hpp>
#include <davit/kube/node.hpp>
#include <davit/testing/simulation.hpp>

#include "targets.hpp"

namespace davit::fuzz {
namespace {

class ChunkedBody final : public http::BodyStream {
 public:
  ChunkedBody(std::string_view bytes, std::size_t chunk_size)
      : rest_(bytes), chunk_size_(chunk_size) {}

  Task<std::string> read(Duration /*silence*/) override {
    std::string chunk(rest_.substr(0, chunk_size_));
    rest_.remove_prefix(chunk.size());
    co_return chunk;
  }

 private:
  std::string_view rest_;
  std::size_t chunk_size_;
};

class ChunkingServer final : public http::Transport {
 public:
  ChunkingServer(std::string_view bytes, std::size_t chunk_size)
      : bytes_(bytes), chunk_size_(chunk_size) {}

  Task<http::Response> send(http::Request /*request*/) override {
    co_return fail(Code::unsupported, "this server only streams");
  }
  Task<http::StreamedResponse> open(http::Request /*request*/) override {
    http::StreamedResponse response;
    response.body = std::make_unique<ChunkedBody>(bytes_, chunk_size_);
    co_return response;
  }

 private:
  std::string_view bytes_;
  std::size_t chunk_size_;
};

struct Watched {
  std::vector<std::pair<kube::WatchEventType, std::string>> events;
  std::optional<Error> error;

  friend bool operator==(const Watched&, const Watched&) = default;
};

Watched watch_in_chunks(testing::Simulation& loop, std::string_view bytes, std::size_t chunk_size) {
  kube::Client client(loop.context(), std::make_shared<ChunkingServer>(bytes, chunk_size),
                      "https://api.test");
  Watched watched;
  const auto keep = [&](kube::WatchEventType type, json::View object) {
    watched.events.emplace_back(type, json::write(object.to_value()));
    return ok();
  };
  const auto ended = loop.run(client.watch(kube::Node::resource, {}, "1", {.on_event = keep}));
  if (!ended) watched.error = ended.error();
  return watched;
}

}  // namespace

bool fuzz_watch(std::string_view input) {
  testing::Simulation loop;
  const auto whole = watch_in_chunks(loop, input, input.size());
  // From one byte upward, in a few dozen chunks at most.
  const auto chunk_size = 1 + input.size() / 64 + input.size() % 23;
  require(watch_in_chunks(loop, input, chunk_size) == whole, "where chunks end does not matter");
  if (whole.error) {
    require(whole.error->code != Code::internal, "no exception leaves a task");
    return false;
  }
  const auto lines = std::ranges::count_if(
      text::split(input, '\n'), [](std::string_view line) { return !text::trim(line).empty(); });
  require(std::ssize(whole.events) == lines, "a watch that ends well has lost no event");
  return true;
}

}  // namespace davit::fuzz
