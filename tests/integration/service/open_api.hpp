#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <davit/core/json.hpp>
#include <davit/http/message.hpp>
#include <davit/http/url.hpp>
#include <davit/kit/yaml.hpp>

namespace davit::testing {

/// Checks requests against an OpenAPI 3 file. It is stricter than the file: a query parameter or
/// a property that is not declared is a fault, and so is a schema keyword that it cannot check.
class OpenApi {
 public:
  explicit OpenApi(const std::filesystem::path& file);

  struct Verdict {
    /// The `operationId`; empty if none matches.
    std::string operation;
    std::vector<std::string> faults;
  };

  [[nodiscard]] Verdict check(const http::Request& request) const;

 private:
  using Node = kit::yaml::Node;

  [[nodiscard]] const Node& resolve(const Node& node) const;
  void check_parameters(const Node& operation, const http::Request& request, const http::Url& url,
                        Verdict& verdict) const;
  void check_value(const Node& schema, json::View value, const std::string& place,
                   Verdict& verdict) const;

  Node root_;
};

}  // namespace davit::testing
