#pragma once

#include <array>
#include <string_view>

namespace davit::simulation {

struct Fault {
  std::string_view name;
  /// At each opportunity, in a run of average severity: a request, a watch event, a tick or a run.
  double chance = 0;
};

namespace faults {

inline constexpr Fault api_conflict{"API: conflict", 0.04};
inline constexpr Fault api_error{"API: server error", 0.015};
inline constexpr Fault api_throttling{"API: throttling", 0.015};
inline constexpr Fault api_lag{"API: slow request", 0.02};
inline constexpr Fault api_lost_reply{"API: lost reply", 0.03};
inline constexpr Fault api_late_write{"API: write lands after its failure", 0.02};
inline constexpr Fault stale_cache{"watch: stale cache", 0.05};
inline constexpr Fault broken_watch{"watch: broken", 0.02};
inline constexpr Fault expired_watch{"watch: history compacted", 0.01};
inline constexpr Fault restore{"API: restored from a snapshot", 0.4};

inline constexpr Fault cloud_error{"cloud: server error", 0.02};
inline constexpr Fault cloud_throttling{"cloud: throttling", 0.01};
inline constexpr Fault long_throttling{"cloud: throttling for minutes", 0.15};
inline constexpr Fault cloud_hang{"cloud: no answer", 0.005};
inline constexpr Fault cloud_lost_reply{"cloud: lost reply", 0.12};
inline constexpr Fault cloud_late_change{"cloud: change lands after its failure", 0.08};
inline constexpr Fault straggler{"cloud: lost create lands after its retry", 0.04};
inline constexpr Fault resend{"cloud: request sent twice", 0.08};
inline constexpr Fault cloud_lag{"cloud: new resources unlisted", 0.4};
inline constexpr Fault false_absence{"cloud: false 404", 1};
inline constexpr Fault long_absence{"cloud: hidden for longer than the settle time", 0.08};
inline constexpr Fault copy{"user: copies a marked resource", 0.02};

inline constexpr Fault crash{"process: crash", 0.02};
inline constexpr Fault crash_after_change{"process: crash before a reply", 0.008};
inline constexpr Fault freeze{"process: frozen with a reply in hand", 0.004};
inline constexpr Fault clock_skew{"process: skewed clock", 0.4};
inline constexpr Fault clock_ahead{"process: clock minutes ahead", 0.15};

inline constexpr Fault broker_error{"broker: server error", 0.04};
inline constexpr Fault broker_throttling{"broker: throttling", 0.04};
inline constexpr Fault broker_lost_reply{"broker: lost reply", 0.04};
inline constexpr Fault broker_hang{"broker: no answer", 0.04};
inline constexpr Fault broker_false_absence{"broker: false 404", 0.04};
inline constexpr Fault broker_failed_operation{"broker: failed operation", 0.04};

inline constexpr Fault resignation{"manager: clean stop", 0.02};
inline constexpr Fault partition{"manager: cut off", 0.015};
inline constexpr Fault agent_crash{"host: agent crash", 0.01};
inline constexpr Fault silent_kubelet{"host: silent kubelet", 0.008};
inline constexpr Fault failed_stage{"host: failed staging", 0.3};

inline constexpr Fault store_error{"store: error", 0.04};
inline constexpr Fault store_lag{"store: slow write", 0.04};
inline constexpr Fault store_lost_reply{"store: lost reply", 0.04};
inline constexpr Fault takeover{"embedder: replaced while frozen", 0.1};

inline constexpr std::array common{&cloud_error,
                                   &cloud_throttling,
                                   &long_throttling,
                                   &cloud_hang,
                                   &cloud_lost_reply,
                                   &cloud_late_change,
                                   &straggler,
                                   &resend,
                                   &cloud_lag,
                                   &false_absence,
                                   &long_absence,
                                   &copy,
                                   &crash,
                                   &crash_after_change,
                                   &freeze,
                                   &clock_skew,
                                   &clock_ahead};

inline constexpr std::array of_cluster{
    &api_conflict,      &api_error,      &api_throttling,       &api_lag,
    &api_lost_reply,    &api_late_write, &stale_cache,          &broken_watch,
    &expired_watch,     &restore,        &broker_error,         &broker_throttling,
    &broker_lost_reply, &broker_hang,    &broker_false_absence, &broker_failed_operation,
    &resignation,       &partition,      &agent_crash,          &silent_kubelet,
    &failed_stage};

inline constexpr std::array of_routes{
    &api_conflict, &api_error,    &api_throttling, &api_lag,     &api_lost_reply, &api_late_write,
    &stale_cache,  &broken_watch, &expired_watch,  &resignation, &partition};
/// Those of `common` that strike only where a resource is made.
inline constexpr std::array of_creates{&straggler, &cloud_lag, &long_absence, &copy};

inline constexpr std::array of_balancers{
    &api_conflict, &api_error,    &api_throttling, &api_lag, &api_lost_reply, &api_late_write,
    &stale_cache,  &broken_watch, &expired_watch,  &restore, &resignation,    &partition};

inline constexpr std::array of_embedder{&store_error, &store_lag, &store_lost_reply, &takeover};

inline constexpr std::array of_pools{
    &api_conflict,   &api_error,   &api_throttling, &api_lag,        &api_lost_reply,
    &api_late_write, &stale_cache, &broken_watch,   &expired_watch,  &restore,
    &resignation,    &partition,   &agent_crash,    &silent_kubelet, &failed_stage};

}  // namespace faults
}  // namespace davit::simulation
