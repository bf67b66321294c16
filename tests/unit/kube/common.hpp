#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <davit/kube/api.hpp>
#include <davit/kube/cache.hpp>
#include <davit/kube/node.hpp>
#include <davit/testing/matchers.hpp>
#include <davit/testing/simulation.hpp>

#include "support/json.hpp"
#include "widget.hpp"

namespace boost::json {

/// GoogleTest would otherwise print the bytes of each member.
inline void PrintTo(const object& value, std::ostream* out) { *out << davit::json::write(value); }

}  // namespace boost::json

namespace davit::kube {

using namespace std::chrono_literals;
using example::Widget;
using ::testing::ElementsAre;
using testing::FailsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::IsOk;
using testing::IsOkAnd;
using ::testing::Not;
using testing::parse_object;

using Lines = std::vector<std::string>;

/// Notes each change as "+name", "~name" or "-name".
template <class T>
void record_changes(Cache<T>& cache, Lines& changes) {
  cache.on_change([&changes](const T* before, const T* after) {
    if (after == nullptr) {
      changes.push_back("-" + before->metadata.name);
    } else {
      changes.push_back((before == nullptr ? "+" : "~") + after->metadata.name);
    }
  });
}

}  // namespace davit::kube
