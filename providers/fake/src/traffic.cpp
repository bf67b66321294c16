#include "traffic.hpp"

namespace davit::fake {
namespace {

bool is_aimed_at(const Fault& fault, const Call& call) {
  const bool operation_matches =
      fault.operation ? *fault.operation == call.operation : call.operation != Operation::scope;
  return operation_matches && (fault.subject.empty() || fault.subject == call.subject);
}

}  // namespace

std::optional<Fault> Traffic::admit(const Call& call, int calls_per_second) {
  if (call.operation != Operation::scope) {
    calls.push_back(call);
    if (auto refusal = throttle(call.time, calls_per_second)) return refusal;
  }
  for (auto& fault : faults) {
    if (fault.times == 0 || !is_aimed_at(fault, call)) continue;
    if (fault.skip > 0) {
      --fault.skip;
      continue;
    }
    if (fault.times != Fault::always) --fault.times;
    return fault;
  }
  return std::nullopt;
}

std::optional<Fault> Traffic::throttle(TimePoint now, int calls_per_second) {
  if (now >= second_ends_at_) {
    second_ends_at_ = now + std::chrono::seconds(1);
    calls_this_second_ = 0;
  }
  if (calls_per_second <= 0 || ++calls_this_second_ <= calls_per_second) return std::nullopt;
  return Fault{.error = {.code = Code::throttled,
                         .message = "too many calls",
                         .retry_after = second_ends_at_ - now}};
}

std::string_view to_string(Operation operation) {
  switch (operation) {
    case Operation::scope:
      return "scope";
    case Operation::find:
      return "find";
    case Operation::find_many:
      return "find_many";
    case Operation::list:
      return "list";
    case Operation::create:
      return "create";
    case Operation::destroy:
      return "destroy";
    case Operation::start:
      return "start";
    case Operation::stop:
      return "stop";
    case Operation::attach_floating_ip:
      return "attach_floating_ip";
    case Operation::list_owned:
      return "list_owned";
    case Operation::list_security_groups:
      return "list_security_groups";
    case Operation::find_security_group:
      return "find_security_group";
    case Operation::create_security_group:
      return "create_security_group";
    case Operation::add_security_rules:
      return "add_security_rules";
    case Operation::remove_security_rules:
      return "remove_security_rules";
    case Operation::delete_security_group:
      return "delete_security_group";
    case Operation::remove_owned:
      return "remove_owned";
    case Operation::check_network:
      return "check_network";
    case Operation::check_spec:
      return "check_spec";
  }
  return "unknown";
}

}  // namespace davit::fake
