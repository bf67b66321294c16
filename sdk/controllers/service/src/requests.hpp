#pragma once

#include "managed.hpp"

namespace davit::service {

/// What a call about an instance or a binding is made from.
struct Request {
  Managed& managed;
  const kube::ObjectMeta& metadata;
  const Record& record;
  /// Readable for a creation or an update.
  const Result<Parameters>& parameters;
  const Options& options;

  /// The task does not refer to the request.
  [[nodiscard]] Task<broker::Reply> send(broker::Broker& broker, Work work) const;
};

/// Turns the lack of a reply into a `Failure`.
broker::Reply reply_or_failure(const Result<broker::Reply>& reply);

}  // namespace davit::service
