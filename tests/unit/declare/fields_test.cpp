#include <map>

#include <davit/core/declare.hpp>
#include <davit/testing/matchers.hpp>

namespace davit::testing {
namespace {

using namespace std::chrono_literals;

BOOST_DEFINE_ENUM_CLASS(Tier, standard, low_latency)

struct Disk {
  DAVIT_STRUCT(Disk);
  std::string DAVIT_FIELD(name, "", .required = true);
  std::uint8_t DAVIT_FIELD(copies, "", .range = {.min = 1}) = 2;
};

struct Window {
  DAVIT_STRUCT(Window);
  int DAVIT_FIELD(opens);
  int DAVIT_FIELD(closes);

  [[nodiscard]] Result<void> after_read(json::View /*view*/) const {
    return opens < closes ? ok() : fail(Code::invalid_argument, "it closes before it opens");
  }
};

/// As release 0.1's manual has it written.
struct Point {
  std::int64_t x = 0;
  static Result<Point> from_json(json::View view) {
    if (const auto x = view["x"].as_int()) return Point{*x};
    return fail(Code::invalid_argument, "a point needs x");
  }
  [[nodiscard]] json::Object to_json() const { return {{"x", x}}; }
  bool operator==(const Point&) const = default;
};

struct Server {
  DAVIT_STRUCT(Server);
  std::string DAVIT_FIELD(display_name);
  std::string DAVIT_FIELD(image_id, "", .name = "imageID");
  bool DAVIT_FIELD(public_) = true;
  double DAVIT_FIELD(load) = 0;
  Tier DAVIT_FIELD(tier) = Tier::standard;
  std::optional<Tier> DAVIT_FIELD(next_tier, "", .values = {"std", "fast"});
  std::optional<WallTime> DAVIT_FIELD(started);
  WallTime DAVIT_FIELD(billed, "", .whole_seconds = true);
  std::chrono::seconds DAVIT_FIELD(timeout, "", .duration = {.max = 1h}) = 0s;
  std::optional<int> DAVIT_FIELD(weight);
  std::vector<Disk> DAVIT_FIELD(disks);
  std::map<std::string, std::vector<int>> DAVIT_FIELD(ports);
  std::optional<Window> DAVIT_FIELD(window, "", .inlined = true);
  json::Value DAVIT_FIELD(extra);
  std::optional<Point> DAVIT_FIELD(place);
  Secret DAVIT_FIELD(password);
  std::vector<Server> DAVIT_FIELD(guests);
  int no_field = 0;
};
static_assert(std::is_aggregate_v<Server> && std::regular<Server>);

template <class T = Server>
Result<T> read_as(std::string_view text) {
  const auto document = json::Document::parse(text).value();
  return T::from_json(document.root());
}

TEST(DeclaredStruct, WritesEveryTypeAndReadsItBack) {
  const Server server{.display_name = "web",
                      .image_id = "7",
                      .public_ = false,
                      .load = 0.5,
                      .tier = Tier::low_latency,
                      .next_tier = Tier::standard,
                      .started = WallTime(1500us),
                      .billed = WallTime(1s),
                      .timeout = 90s,
                      .weight = 0,
                      .disks = {{.name = "a"}},
                      .ports = {{"tcp", {22, 80}}},
                      .window = Window{0, 5},
                      .extra = json::Array{1, "two"},
                      .place = Point{3},
                      .password = Secret("hunter2"),
                      .guests = {Server()}};
  const auto text = json::write(server.to_json());
  EXPECT_EQ(text,
            R"({"displayName":"web","imageID":"7","public":false,"load":0.5,"tier":"LowLatency",)"
            R"("nextTier":"std","started":"1970-01-01T00:00:00.001500Z",)"
            R"("billed":"1970-01-01T00:00:01Z","timeout":"1m30s","weight":0,)"
            R"("disks":[{"name":"a","copies":2}],"ports":{"tcp":[22,80]},"closes":5,)"
            R"("extra":[1,"two"],"place":{"x":3},"password":"hunter2",)"
            R"("guests":[{"public":true,"tier":"Standard"}]})");
  EXPECT_THAT(read_as(text), IsOkAnd(server));
}

TEST(DeclaredStruct, KeepsTheInitialValueOfWhatIsMissingAndIgnoresWhatIsUnknown) {
  EXPECT_THAT(read_as(R"({"public": null, "noField": 1, "billed": "0001-01-01T00:00:00Z"})"),
              IsOkAnd(Server()));
  EXPECT_THAT(Server::from_json({}), IsOkAnd(Server()));
}

TEST(DeclaredStruct, NamesThePathOfWhatIsWrong) {
  const std::map<std::string, std::string> cases{
      {"[]", "expected an object"},
      {R"({"displayName": 7})", "displayName: expected a string"},
      {R"({"public": "yes"})", "public: expected true or false"},
      {R"({"load": "1"})", "load: expected a number"},
      {R"({"tier": "Gold"})", "tier: expected one of Standard, LowLatency, not 'Gold'"},
      {R"({"started": "today"})", "started: expected an RFC 3339 time from 1970 to 2200"},
      {R"({"timeout": "2h"})", "timeout: expected a duration of at most 1h"},
      {R"({"timeout": "1.5s"})", "timeout: it is too precise"},
      {R"({"weight": 1.5})", "weight: expected a whole number"},
      {R"({"weight": 4294967296})", "weight: the number is out of range"},
      {R"({"disks": {}})", "disks: expected a list"},
      {R"({"disks": [{"name": "a"}, {}]})", "disks[1].name: it is required"},
      {R"({"disks": [{"name": "a", "copies": 0}]})",
       "disks[0].copies: expected a whole number of at least 1"},
      {R"({"ports": {"tcp": [1, null]}})", "ports.tcp[1]: expected a whole number"},
      {R"({"guests": [{"opens": 1}]})", "guests[0]: it closes before it opens"},
      {R"({"place": {}})", "place: a point needs x"}};
  for (const auto& [text, message] : cases) {
    EXPECT_EQ(read_as(text), fail(Code::invalid_argument, "{}", message)) << text;
  }
}

TEST(DeclaredStruct, PrintsWithoutItsSecrets) {
  EXPECT_EQ(::testing::PrintToString(Server{.password = Secret("hunter2")}),
            R"({"public":true,"tier":"Standard","password":"[redacted]"})");
}

struct Reply : Window {
  DAVIT_STRUCT(Reply, "", .snake_case = true, .strict = true);
  DAVIT_BASE(Window);
  Point at;
  DAVIT_FIELD_AT(at.x);
  int DAVIT_FIELD(next_page) = 1;
  std::string fault;

  void on_read_error(const Error& error) { fault = error.message; }
  void after_write(json::Object& object) const { object["span"] = closes - opens; }
};

struct Counted {
  DAVIT_STRUCT(Counted);
  std::string name;
  int DAVIT_FIELD(copies) = 0;
};

struct Tagged : Counted {
  DAVIT_STRUCT(Tagged);
  DAVIT_FIELD_AT(name, "", .name = "tag");
  DAVIT_BASE(Counted);
};

TEST(DeclaredStruct, KeepsWhatWasReadIntoItsBaseBefore) {
  const auto document = json::Document::parse(R"({"tag": "a", "copies": 3})").value();
  EXPECT_EQ(Tagged::from_json(document.root()), (Tagged{{"a", 3}}));
}

TEST(DeclaredStruct, MayReadOnPastAFault) {
  const auto reply = read_as<Reply>(R"({"closes": 2, "x": "far", "next_page": 3})").value();
  EXPECT_EQ(reply.fault, "x: expected a whole number");
  EXPECT_EQ(json::write(reply.to_json()), R"({"closes":2,"next_page":3,"span":2})");
  EXPECT_EQ(read_as<Reply>(R"({"closes": 2, "nextPage": 3})")->fault,
            "nextPage: there is no such field");
}

}  // namespace
}  // namespace davit::testing
