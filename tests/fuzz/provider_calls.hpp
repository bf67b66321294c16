#pragma once

#include <string>

#include <davit/cloud/provider.hpp>

#include "reply_script.hpp"

namespace davit::fuzz {

/// What the calls on one cloud are about, and how that cloud's replies are judged.
struct CloudUnderTest {
  std::string instance_id;
  InstanceSpec spec;
  /// Whether a reply of the script could be taken for the cloud's word that the instance is gone.
  bool (*told_of_absence)(const ReplyScript& server);
  /// Whether the cloud has said yes to a request for a new instance, and not that it has ended.
  bool (*accepted_creation)(const ReplyScript& server);
};

/// Makes the call that the script's first line names, and says whether it succeeded.
bool call_provider(Conversation& talk, Provider& provider, const CloudUnderTest& cloud);

}  // namespace davit::fuzz
