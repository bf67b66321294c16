#include "scripted.hpp"

namespace davit::kube {
namespace {

class Watching : public ScriptedClient {
 protected:
  Result<void> watch(std::vector<testing::ScriptedTransport::Chunk> chunks, End end = End::clean) {
    server->on("GET", watch_path).stream(200, std::move(chunks), end);
    return watch();
  }

  Result<void> watch() {
    seen.clear();
    const auto note = [this](WatchEventType /*type*/, json::View object) {
      seen.push_back(object["metadata"]["name"].text());
      return ok();
    };
    return sim.run(client.watch(Node::resource, {.watch_timeout = 60s}, "1", {.on_event = note}));
  }

  const std::string first = event_line("ADDED", node_text("a"));
  Lines seen;
};

TEST_F(Watching, EventsMayBeCutAtAnyByte) {
  auto text = first + "\r\n" + event_line("MODIFIED", node_text("é\\n")) +
              event_line("DELETED", node_text("c"));
  text.pop_back();
  std::vector<testing::ScriptedTransport::Chunk> bytes;
  for (std::size_t cut = 0; cut < text.size(); ++cut) {
    ASSERT_THAT(watch({{text.substr(0, cut)}, {text.substr(cut)}}), IsOk()) << cut;
    ASSERT_THAT(seen, ElementsAre("a", "é\n", "c")) << cut;
    bytes.push_back({text.substr(cut, 1)});
  }
  EXPECT_THAT(watch(bytes), IsOk());
  EXPECT_THAT(seen, ElementsAre("a", "é\n", "c"));
}

TEST_F(Watching, TheSizeLimitIsForOneEvent) {
  const std::string half(std::size_t{8} << 20U, ' ');
  EXPECT_THAT(watch({{half}, {first}, {half}, {first}}), IsOk());
  EXPECT_THAT(seen, ElementsAre("a", "a"));
  EXPECT_THAT(watch({{half}, {half}, {" "}}, End::silent),
              FailsWith(Code::bad_reply, "limit of 16 MiB"));
}

TEST_F(Watching, AFaultEndsItAfterTheEventsBeforeIt) {
  const std::vector<std::pair<std::string, Code>> cases = {
      {event_line("ERROR", status_text(410)), Code::expired},
      {event_line("ERROR", status_text(500)), Code::unavailable},
      {event_line("ERROR",
                  R"({"code":504,"details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}})"),
       Code::expired},
      {event_line("RENAMED", node_text("b")), Code::bad_reply},
      {event_line("ADDED", "null"), Code::bad_reply},
      {"<html>\n", Code::bad_reply},
      {first.substr(0, 30), Code::unavailable}};
  for (const auto& [rest, code] : cases) {
    EXPECT_THAT(watch({{first + rest}}), FailsWith(code, "watch nodes")) << rest;
    EXPECT_THAT(seen, ElementsAre("a"));
  }
  EXPECT_THAT(watch({{first}}, End::broken), FailsWith(Code::unavailable));
}

TEST_F(Watching, SilencePastItsTimeIsAFault) {
  EXPECT_THAT(watch({}, End::silent), FailsWith(Code::deadline_exceeded, "silent"));
  EXPECT_EQ(sim.elapsed(), 75s);
  EXPECT_THAT(watch({{first, 59s}}, End::silent), FailsWith(Code::deadline_exceeded, "silent"));
  EXPECT_EQ(sim.elapsed(), 150s);
  EXPECT_THAT(parameters(watch_path, "timeoutSeconds"), ElementsAre("60", "60"));
}

TEST_F(Watching, ARefusalCarriesTheServersWords) {
  server->on("GET", watch_path).reply(403, status_text(403)).hang();
  EXPECT_THAT(watch(), FailsWith(Code::permission_denied, "refused with 403"));
  EXPECT_THAT(watch(), FailsWith(Code::deadline_exceeded));
  EXPECT_EQ(sim.elapsed(), 30s);
}

}  // namespace
}  // namespace davit::kube
