#pragma once

#include <memory>
#include <string>

#include <davit/http/transport.hpp>
#include <davit/http/url.hpp>

#include "refusal.hpp"
#include "storage.hpp"

namespace davit::testing::api {

/// The events that the query of `url` asks for.
Outcome<std::unique_ptr<http::BodyStream>> open_watch(std::shared_ptr<const Storage> storage,
                                                      const Table& table, const std::string& ns,
                                                      const http::Url& url);

}  // namespace davit::testing::api
