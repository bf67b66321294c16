#pragma once

#include <concepts>
#include <ostream>

#include <davit/core/result.hpp>
#include <davit/core/secret.hpp>
#include <davit/testing/detail/printing.hpp>

// GoogleTest printers for the public value types that have no `operator<<`. Each is a template
// over a declared type, so a test needs the headers and libraries of only the types that it prints.
// Callbacks are left out, and so is plain text that may hold a credential: a URL's query, a
// program's arguments, and the JSON that a broker is sent or stores.
//
// Include it in each file that asserts on such a type: the linker keeps one printer for the whole
// program.

namespace davit {
/// Found by GoogleTest, so that a failed assertion shows the value or the error.
template <class T>
void PrintTo(const Result<T>& result, std::ostream* out) {
  if (!result) {
    *out << "error " << result.error();
  } else if constexpr (std::is_void_v<T>) {
    *out << "ok";
  } else {
    *out << "ok " << ::testing::PrintToString(*result);
  }
}

DAVIT_DETAIL_PRINT_STRUCT(Backoff, first, limit, jitter)
DAVIT_DETAIL_PRINT_STRUCT(LogField, key, value)
DAVIT_DETAIL_PRINT_STRUCT(Metric, name, help)
DAVIT_DETAIL_PRINT_STRUCT(MetricLabel, key, value)
DAVIT_DETAIL_PRINT_STRUCT(RateLimit, per_second, burst)
DAVIT_DETAIL_PRINT_ENUM(LogLevel, trace, debug, info, warning, error)
DAVIT_DETAIL_PRINT_ENUM(LogFormat, text, json)
struct Environment;
/// The values are left out, since many are credentials.
template <std::same_as<Environment> T>
void PrintTo(const T& value, std::ostream* out) {
  detail::printing::Record record(*out, "Environment");
  for (const auto& variable : value.variables) record.field(variable.first, Secret());
}

DAVIT_DETAIL_PRINT_ENUM(AddressType, internal_ip, external_ip, internal_dns, hostname, external_dns)
DAVIT_DETAIL_PRINT_ENUM(Capability, power_control, batch_lookup, floating_ips, owned_resources,
                        diagnostics, network_lookup, paged_lookup, confirmed_removal, spec_check,
                        reboot_control, console_output, security_groups, routes, load_balancers)
DAVIT_DETAIL_PRINT_ENUM(ResourceKind, floating_ip, instance, port, volume, other)
DAVIT_DETAIL_PRINT_ENUM(SpecField, zone, interfaces, security_groups, key_pair, placement_group,
                        user_data, boot_volume, extra_volumes, metadata, options)
DAVIT_DETAIL_PRINT_STRUCT(AddressPreference, primary_network, cidr_order, provided, ipv6_first,
                          current)
DAVIT_DETAIL_PRINT_STRUCT(CloudOptions, request_timeout, rate_limit, max_concurrent_calls, attempts,
                          backoff, batch_window, settle_time)
DAVIT_DETAIL_PRINT_STRUCT(Finding, subject, detail, problem)
DAVIT_DETAIL_PRINT_STRUCT(FloatingIpSpec, pool, address, network)
DAVIT_DETAIL_PRINT_STRUCT(InstanceFilter, name, owner, short_name)
DAVIT_DETAIL_PRINT_STRUCT(LookupBatch, ids, names)
DAVIT_DETAIL_PRINT_STRUCT(NetworkInterfaceSpec, network, subnet, address)
DAVIT_DETAIL_PRINT_STRUCT(OrphanOptions, min_age, cluster_ids)
DAVIT_DETAIL_PRINT_STRUCT(Unowned, mark, resources, spared_because)
DAVIT_DETAIL_PRINT_STRUCT(OwnerFilter, cluster, owner)
DAVIT_DETAIL_PRINT_STRUCT(Ownership, mark, scope, unsettled_attempt)
DAVIT_DETAIL_PRINT_STRUCT(ProviderEntry, name, description, capabilities)
DAVIT_DETAIL_PRINT_STRUCT(ProviderSettings, config_file, environment)
DAVIT_DETAIL_PRINT_STRUCT(UnlistedAddress, address, excluded_by)
DAVIT_DETAIL_PRINT_STRUCT(VolumeSpec, name, size_gib, type, zone)
class BlockingCloud;
DAVIT_DETAIL_PRINT_INNER_STRUCT(BlockingCloud, Settings, config_file, environment, options)
class InstanceStatus;
DAVIT_DETAIL_PRINT_INNER_STRUCT(InstanceStatus, Fields, identifier, name, aliases, state,
                                native_state, fault, machine_type, machine_type_id, zone, addresses,
                                labels, owner, created, metadata, unlisted_addresses)
class InstanceNetworkStatus;
DAVIT_DETAIL_PRINT_AS(InstanceNetworkStatus, addresses)
}  // namespace davit

namespace davit::http {
DAVIT_DETAIL_PRINT_STRUCT(ProxyOptions, https_proxy, http_proxy, no_proxy, bypass_loopback)
DAVIT_DETAIL_PRINT_STRUCT(ServerIdentity, certificate, key)
DAVIT_DETAIL_PRINT_STRUCT(ServerOptions, address, port, tls, client_ca_bundle, max_connections,
                          body_limit, idle_timeout, transfer_timeout, handler_timeout)
DAVIT_DETAIL_PRINT_STRUCT(StreamedResponse, status, headers)
DAVIT_DETAIL_PRINT_STRUCT(TlsOptions, ca_bundle, client_certificate, client_key, server_name,
                          skip_verification, ca_file, client_certificate_file, client_key_file)
DAVIT_DETAIL_PRINT_STRUCT(TransportOptions, tls, proxy, max_idle_connections, refuse_link_local)
DAVIT_DETAIL_PRINT_STRUCT(Url, scheme, host, port, segments)
}  // namespace davit::http

namespace davit::kube {
DAVIT_DETAIL_PRINT_ENUM(Part, main, status)
DAVIT_DETAIL_PRINT_ENUM(Readiness, unknown, ready, not_ready)
DAVIT_DETAIL_PRINT_ENUM(WatchEventType, added, modified, deleted, bookmark)
DAVIT_DETAIL_PRINT_STRUCT(ClientOptions, rate_limit, max_concurrent_requests, request_timeout,
                          dry_run, max_throttle_wait)
DAVIT_DETAIL_PRINT_STRUCT(Config, server, ns, tls, proxy, token, token_file, exec, impersonation,
                          warnings, username, password)
DAVIT_DETAIL_PRINT_STRUCT(ConfigLocation, kubeconfig, context, server, environment,
                          service_account_directory)
DAVIT_DETAIL_PRINT_STRUCT(DeleteOptions, uid, resource_version, grace_period_seconds)
DAVIT_DETAIL_PRINT_STRUCT(ExecPlugin, api_version, command, environment, install_hint,
                          provide_cluster_info)
DAVIT_DETAIL_PRINT_STRUCT(ListOptions, ns, label_selector, field_selector, page_size, watch_timeout)
DAVIT_DETAIL_PRINT_STRUCT(ObjectMeta, name, ns, uid, resource_version, generation, labels,
                          annotations, finalizers, owner_references, creation_timestamp,
                          deletion_timestamp)
DAVIT_DETAIL_PRINT_STRUCT(OwnerReference, api_version, kind, name, uid, controller,
                          block_owner_deletion)
DAVIT_DETAIL_PRINT_STRUCT(Resource, group, version, plural, kind, namespaced)
DAVIT_DETAIL_PRINT_STRUCT(SecretObject, metadata, type, data)
DAVIT_DETAIL_PRINT_STRUCT(Target, resource, key, subresource)
struct Node;
DAVIT_DETAIL_PRINT_INNER_STRUCT(Node, Spec, provider_id, unschedulable, taints)
DAVIT_DETAIL_PRINT_INNER_STRUCT(Node, Status, addresses, readiness, volumes_attached,
                                last_heartbeat, system_uuid, boot_id)
DAVIT_DETAIL_PRINT_STRUCT(Pod, metadata, spec, status)
DAVIT_DETAIL_PRINT_INNER_STRUCT(Pod, Spec, node_name, claims)
DAVIT_DETAIL_PRINT_INNER_STRUCT(Pod, Status, phase)
}  // namespace davit::kube

namespace davit::runtime {
DAVIT_DETAIL_PRINT_ENUM(EventType, normal, warning)
DAVIT_DETAIL_PRINT_STRUCT(ControllerOptions, max_concurrent_reconciles, backoff, reconcile_timeout,
                          resync_period)
DAVIT_DETAIL_PRINT_STRUCT(Event, resource, key, uid, type, reason, message)
DAVIT_DETAIL_PRINT_STRUCT(LeaderElection, lease_namespace, lease_name, identity, lease_duration,
                          renew_deadline, retry_period)
DAVIT_DETAIL_PRINT_STRUCT(ManagerOptions, leader_election, ns, cache_scopes)
DAVIT_DETAIL_PRINT_STRUCT(Requeue, delay)
class Conditions;
DAVIT_DETAIL_PRINT_AS(Conditions, all)
}  // namespace davit::runtime

namespace davit::broker {
DAVIT_DETAIL_PRINT_ENUM(Aftermath, nothing, unknown, orphan)
DAVIT_DETAIL_PRINT_STRUCT(Accepted, operation, dashboard_url, retry_after)
DAVIT_DETAIL_PRINT_STRUCT(Catalog, services)
DAVIT_DETAIL_PRINT_STRUCT(Change, subject, new_plan_id)
DAVIT_DETAIL_PRINT_STRUCT(Creation, subject, organization, space)
DAVIT_DETAIL_PRINT_STRUCT(Done, dashboard_url, credentials)
DAVIT_DETAIL_PRINT_STRUCT(Endpoint, url, username, password, token, tls, proxy, request_timeout)
DAVIT_DETAIL_PRINT_STRUCT(Failure, error, words, aftermath, repeatable, instance_usable,
                          may_be_running, empty_body)
DAVIT_DETAIL_PRINT_STRUCT(Plan, id, name, bindable, updatable, maximum_polling_duration)
DAVIT_DETAIL_PRINT_STRUCT(Progress, state, summary, words, retry_after, repeatable, instance_usable,
                          rejected)
DAVIT_DETAIL_PRINT_INNER_ENUM(Progress, State, in_progress, succeeded, failed, gone, not_found,
                              unknown)
DAVIT_DETAIL_PRINT_STRUCT(Service, id, name, bindings_retrievable, plans, instances_retrievable)
DAVIT_DETAIL_PRINT_STRUCT(Subject, instance_id, binding_id, service_id, plan_id)
}  // namespace davit::broker

namespace davit::drain {
DAVIT_DETAIL_PRINT_STRUCT(Blocker, pod, cause, detail)
DAVIT_DETAIL_PRINT_INNER_ENUM(Blocker, Cause, refused, eviction_failed, not_completed, terminating)
DAVIT_DETAIL_PRINT_STRUCT(Report, blockers)
}  // namespace davit::drain

namespace davit::machine {
DAVIT_DETAIL_PRINT_STRUCT(Options, poll_period, retry_period, sync_period, max_concurrent_creates)
}  // namespace davit::machine

namespace davit::node {
DAVIT_DETAIL_PRINT_STRUCT(DeletionPolicy, enabled, grace, limit_count, limit_percent, hold)
DAVIT_DETAIL_PRINT_STRUCT(Options, max_concurrent_writes, sync_period, monitor_period, deletion,
                          out_of_service_taint)
}  // namespace davit::node

namespace davit::service {
DAVIT_DETAIL_PRINT_STRUCT(Options, cluster_id, request_timeout, backoff, poll_period,
                          max_polling_duration, retry_period, sync_period, max_concurrent_calls,
                          proxy)
}  // namespace davit::service

namespace davit::update {
DAVIT_DETAIL_PRINT_STRUCT(AgentOptions, node_name, check_period, poll_period, stage_timeout,
                          call_timeout)
DAVIT_DETAIL_PRINT_STRUCT(NodeProgress, node, phase, current_version, target_version, failures,
                          since, blocked)
DAVIT_DETAIL_PRINT_STRUCT(Options, label, label_value, own_node)
DAVIT_DETAIL_PRINT_STRUCT(Program, path, environment)
DAVIT_DETAIL_PRINT_STRUCT(Progress, slots_in_use, max_concurrent, failures, max_failures,
                          pinned_version, blocked, nodes)
DAVIT_DETAIL_PRINT_STRUCT(Versions, current, available, boot_id)
}  // namespace davit::update

namespace davit::ec2 {
DAVIT_DETAIL_PRINT_ENUM(IpFamilies, ipv4, ipv6, ipv4_then_ipv6, ipv6_then_ipv4)
DAVIT_DETAIL_PRINT_STRUCT(Config, region, ec2, sts, cluster_id, ip_families, tls, proxy)
DAVIT_DETAIL_PRINT_STRUCT(Credentials, access_key_id, secret_access_key, session_token, expires)
DAVIT_DETAIL_PRINT_STRUCT(Endpoint, url, signing_region)
}  // namespace davit::ec2

namespace davit::fake {
DAVIT_DETAIL_PRINT_ENUM(Operation, scope, find, find_many, list, create, destroy, start, stop,
                        attach_floating_ip, list_owned, remove_owned, check_network)
DAVIT_DETAIL_PRINT_STRUCT(Behaviour, latency, lag, boot_time, deletion_time, calls_per_second,
                          batch_cost, false_absence, boot_fault, power_time, networks)
DAVIT_DETAIL_PRINT_STRUCT(Call, operation, subject, time)
DAVIT_DETAIL_PRINT_STRUCT(Fault, operation, subject, kind, error, skip, times)
DAVIT_DETAIL_PRINT_INNER_ENUM(Fault, Kind, fail, fail_after_effect, hang)
}  // namespace davit::fake

namespace davit::openstack {
DAVIT_DETAIL_PRINT_STRUCT(ApplicationCredentialAuth, id, name, user, secret)
DAVIT_DETAIL_PRINT_STRUCT(Config, auth_url, auth, project, trust_id, region, interface,
                          regional_provider_ids, networking, tls, proxy, fallback_interfaces,
                          endpoints, router_id, load_balancer)
DAVIT_DETAIL_PRINT_STRUCT(LoadBalancerConfig, keys, classes, fault)
DAVIT_DETAIL_PRINT_STRUCT(EndpointChoice, url, interfaces, region, service_type, service_name)
DAVIT_DETAIL_PRINT_STRUCT(Domain, id, name)
DAVIT_DETAIL_PRINT_STRUCT(LoadedConfig, config, warnings)
DAVIT_DETAIL_PRINT_STRUCT(Named, id, name, domain)
DAVIT_DETAIL_PRINT_STRUCT(Networking, public_networks, internal_networks, address_sort_order,
                          ipv6_disabled)
DAVIT_DETAIL_PRINT_STRUCT(PasswordAuth, user, password)
DAVIT_DETAIL_PRINT_STRUCT(TokenAuth, token)
}  // namespace davit::openstack

namespace davit::testing {
DAVIT_DETAIL_PRINT_ENUM(BrokerVerb, catalog, provision, update, deprovision, bind, unbind,
                        fetch_binding, poll, fetch_instance)
DAVIT_DETAIL_PRINT_STRUCT(ApiCall, verb, resource, key, user, status, time)
DAVIT_DETAIL_PRINT_STRUCT(ApiFault, match, kind, status, retry_after, skip, times, body)
DAVIT_DETAIL_PRINT_INNER_ENUM(ApiFault, Kind, fail, lose_reply, hang, pass)
DAVIT_DETAIL_PRINT_STRUCT(ApiMatch, verb, resource, name, user)
DAVIT_DETAIL_PRINT_STRUCT(BrokerCall, verb, request, status, time)
DAVIT_DETAIL_PRINT_STRUCT(BrokerFault, verb, kind, status, body, retry_after, skip, times)
DAVIT_DETAIL_PRINT_INNER_ENUM(BrokerFault, Kind, fail, fail_after_effect, lose_reply, hang,
                              hang_after_effect, fail_operation, pass)
DAVIT_DETAIL_PRINT_STRUCT(BrokerResource, subject)
DAVIT_DETAIL_PRINT_STRUCT(FakeBrokerOptions, operation_time, retry_after, latency, catalog)
DAVIT_DETAIL_PRINT_STRUCT(ConformanceSubject, spec, real_time, capabilities, rejected_specs,
                          floating_ip, name_ending, patience)
struct RuleVerdict;
DAVIT_DETAIL_PRINT_INNER_ENUM(RuleVerdict, Outcome, held, broken, skipped)
class ScriptedTransport;
DAVIT_DETAIL_PRINT_INNER_STRUCT(ScriptedTransport, Chunk, bytes, delay)
DAVIT_DETAIL_PRINT_INNER_ENUM(ScriptedTransport, StreamEnd, clean, broken, silent)
}  // namespace davit::testing
