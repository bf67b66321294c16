#pragma once

#include <davit/cloud/owned/record.hpp>

namespace davit::machine {

using PartState = owned::Entry::State;

/// For a record that cannot be read whole. Its parts are searched for again.
inline void forget_parts(owned::Record& record) {
  record.parts.clear();
  record.recovered = true;
}

/// The engine's record, and what a status shows of the instance beside it.
struct InstanceRecord : owned::Record {
  DAVIT_STRUCT(InstanceRecord);
  DAVIT_BASE(owned::Record);

  struct Address {
    DAVIT_STRUCT(Address);
    std::string DAVIT_FIELD(type, "As on a Node, such as InternalIP.");
    std::string DAVIT_FIELD(address, "An IP address or a host name.");
  };

  /// It stays until the server has stored `parts`.
  struct Legacy {
    DAVIT_STRUCT(Legacy);
    static constexpr auto note = "Written by release 0.1. The controller converts it to parts.";
    std::optional<WallTime> DAVIT_FIELD(create_attempt_time, note);
    std::optional<WallTime> DAVIT_FIELD(attach_attempt_time, note);
    std::optional<WallTime> DAVIT_FIELD(absent_since, note);
    bool DAVIT_FIELD(instance_lost, note) = false;
    bool DAVIT_FIELD(may_have_duplicates, note) = false;
    json::Object DAVIT_FIELD(ledger, note);
  };

  std::string DAVIT_FIELD(provider_id, "Kept until its Node is deleted too.", .name = "providerID");
  std::string DAVIT_FIELD(spec_hash, "Of the spec that the bastion was made from.");
  std::string DAVIT_FIELD(floating_ip, "The floating IP that is attached.", .name = "floatingIP");
  std::string DAVIT_FIELD(state, "In the cloud's words.", .name = "instanceState");
  std::vector<Address> DAVIT_FIELD(addresses, "The primary address is first.");
  Legacy DAVIT_FIELD(legacy, "", .inlined = true);

  [[nodiscard]] bool has_mark() const { return !mark.owner.empty(); }
  [[nodiscard]] const owned::Entry* instance() const { return find("instance"); }
  [[nodiscard]] bool is_lost() const { return instance() && instance()->state == PartState::lost; }
  [[nodiscard]] bool is_adopted() const { return !parts.empty() && parts.front().adopted; }
  void on_read_error(const Error& /*error*/) { forget_parts(*this); }
};

}  // namespace davit::machine
