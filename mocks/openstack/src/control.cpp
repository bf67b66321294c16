#include "control.hpp"

#include <utility>

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>

#include <davit/core/text.hpp>

#include "exchange.hpp"

// What a request may set, under the names that it has in C++.
namespace davit::testing {

BOOST_DESCRIBE_ENUM(FakeOpenStack::Service, identity, compute, network, image, volume,
                    load_balancer, key_manager)
BOOST_DESCRIBE_ENUM(FakeOpenStack::Fault::Kind, fail, fail_after_effect, throttle, unreachable,
                    lose_reply, act_late, act_twice, hang)
BOOST_DESCRIBE_STRUCT(FakeOpenStack::Fault, (), (method, path, kind, status, delay, skip, times))
BOOST_DESCRIBE_STRUCT(FakeOpenStack::Lag, (), (list, lookup))
BOOST_DESCRIBE_STRUCT(FakeOpenStack::Options, (),
                      (request_latency, page_size, microversion, token_lifetime, password, project,
                       admin, cinder, octavia, barbican, octavia_version, boot_time, boot_fault,
                       server_delete_time, volume_build_time, volume_delete_time,
                       balancer_build_time, balancer_update_time, balancer_delete_time,
                       balancer_fault, stuck_children, quotas, lag, false_not_found))

namespace fake_openstack {
namespace {

namespace describe = boost::describe;

/// Each `read` leaves its target changed in part if it fails.
struct SettingReader {
  template <class T>
  static Result<void> store(std::optional<T> value, T& target, std::string_view expected) {
    if (!value) return fail(Code::invalid_argument, "expected {}", expected);
    target = *std::move(value);
    return ok();
  }

  /// Calls `use` with the descriptor that has this name.
  template <class Descriptors, class Use>
  static Result<void> with_name(std::string_view name, Use use) {
    std::optional<Result<void>> used;
    std::vector<std::string> known;
    boost::mp11::mp_for_each<Descriptors>([&](auto one) {
      known.emplace_back(one.name);
      if (name == one.name) used = use(one);
    });
    return used.value_or(
        fail(Code::invalid_argument, "expected one of {}", text::join(known, ", ")));
  }

  static Result<void> read_name(std::string_view name, std::string& collection) {
    if (kind_named(name) == nullptr) return fail(Code::invalid_argument, "no such collection");
    collection = name;
    return ok();
  }

  template <class Enum>
  static Result<void> read_name(std::string_view name, Enum& target) {
    return with_name<describe::describe_enumerators<Enum>>(name, [&](auto one) {
      target = one.value;
      return ok();
    });
  }

  static Result<void> read(json::View view, bool& target) {
    return store(view.as_bool(), target, "true or false");
  }

  static Result<void> read(json::View view, std::string& target) {
    return store(std::optional<std::string>(view.as_string()), target, "a string");
  }

  static Result<void> read(json::View view, Duration& target) {
    auto span = parse_duration(view.text());
    if (span < Duration::zero() || span > std::chrono::years(1)) span.reset();
    return store(span, target, R"(a duration of up to a year, such as "1m30s")");
  }

  static Result<void> read(json::View view, std::set<Service>& target) {
    if (!view.is_array()) return fail(Code::invalid_argument, "expected an array");
    target.clear();
    for (const auto item : view.items()) {
      Service service{};
      DAVIT_CHECK(read(item, service));
      target.insert(service);
    }
    return ok();
  }

  template <class T>
  static Result<void> read(json::View view, T& target) {
    if constexpr (std::is_enum_v<T>) {
      return read_name(view.text(), target);
    } else if constexpr (std::is_integral_v<T>) {
      const auto number = view.as_int();
      const bool fits = number && std::in_range<T>(*number);
      return store(fits ? std::optional(static_cast<T>(*number)) : std::nullopt, target, "a count");
    } else {
      if (!view.is_object()) return fail(Code::invalid_argument, "expected a JSON object");
      if constexpr (requires { target.clear(); }) target.clear();
      for (const auto& [name, member] : view.members()) {
        const auto done = read_member(name, member, target);
        if (!done) return fail(done.error().within(name));
      }
      return ok();
    }
  }

  template <class Key, class Value, class Order>
  static Result<void> read_member(std::string_view name, json::View view,
                                  std::map<Key, Value, Order>& target) {
    Key key{};
    DAVIT_CHECK(read_name(name, key));
    return read(view, target[key]);
  }

  template <class Struct>
  static Result<void> read_member(std::string_view name, json::View view, Struct& target) {
    return with_name<describe::describe_members<Struct, describe::mod_public>>(
        name, [&](auto one) { return read(view, target.*one.pointer); });
  }
};

/// `value`, with what the body sets.
template <class T>
Result<T> with_settings(const http::Request& request, T value) {
  DAVIT_TRY(const auto body, json::Document::parse(request.body));
  DAVIT_CHECK(SettingReader::read(body.root(), value));
  return value;
}

Result<void> carry_out(FakeOpenStack& fake, const std::string& route,
                       const http::Request& request) {
  if (route == "POST faults") {
    DAVIT_TRY(auto fault, with_settings(request, FakeOpenStack::Fault()));
    if (fault.status < 400 || fault.status > 599) {
      return fail(Code::invalid_argument, "status: expected 400 to 599");
    }
    fault.method = text::to_upper(fault.method);
    fake.inject(std::move(fault));
  } else if (route == "DELETE faults") {
    fake.clear_faults();
  } else if (route == "PATCH options") {
    DAVIT_TRY(fake.options(), with_settings(request, fake.options()));
  } else if (route == "DELETE tokens") {
    fake.revoke_tokens();
  } else {
    return fail(Code::not_found,
                "expected POST or DELETE of /fake/faults, PATCH of /fake/options, DELETE of "
                "/fake/tokens or GET of /fake/resources");
  }
  return ok();
}

Response show_resources(const FakeOpenStack& fake) {
  json::Array all;
  for (const auto& one : fake.resources()) {
    all.emplace_back(json::Object{{"collection", one.collection},
                                  {"id", one.id},
                                  {"name", one.name},
                                  {"status", one.status}});
  }
  return reply_with(200, "resources", std::move(all));
}

}  // namespace

std::optional<Response> serve_control(FakeOpenStack fake, const http::Request& request) {
  const auto url = http::Url::parse(request.url);
  if (!url || url->segments.empty() || url->segments[0] != "fake") return std::nullopt;
  const auto route = request.method + ' ' + text::join(std::span(url->segments).subspan(1), "/");
  if (route == "GET resources") return show_resources(fake);
  const auto done = carry_out(fake, route, request);
  if (done) return Response{.status = 204};
  return refuse(done.error().code == Code::not_found ? 404 : 400, done.error().message);
}

}  // namespace fake_openstack
}  // namespace davit::testing
