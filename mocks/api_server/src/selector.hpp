#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <davit/http/url.hpp>
#include <davit/kube/labels.hpp>

#include "refusal.hpp"
#include "storage.hpp"

namespace davit::testing::api {

/// Those beside `metadata.name` and `metadata.namespace`.
std::vector<std::string_view> selectable_fields(const kube::Resource& resource);

/// Which objects a list or a watch is about.
class Selector {
 public:
  static Outcome<Selector> parse(const kube::Resource& resource, const std::string& ns,
                                 const http::Url& url);

  [[nodiscard]] bool matches(const Stored& object) const;

 private:
  struct FieldTerm {
    std::string field;
    std::string value;
    bool negated = false;
  };

  Outcome<void> add_term(const kube::Resource& resource, std::string_view term);

  kube::LabelSelector labels_;
  std::vector<FieldTerm> terms_;
};

}  // namespace davit::testing::api
