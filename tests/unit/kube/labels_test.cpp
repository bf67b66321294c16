#include <davit/kube/labels.hpp>

#include "common.hpp"

namespace davit::kube {
namespace {

TEST(LabelSelectorText, IsInKubectlsSyntax) {
  EXPECT_EQ(::testing::PrintToString(
                kube::LabelSelector::parse("a=b,c notin (d,e),f,!g,h>1,i<2").value()),
            "a in (b),c notin (d,e),f,!g,h>1,i<2");
}

TEST(Labels, AnyTextBecomesAValidValue) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"m1.small", "m1.small"},
      {"4 vCPU / 8 GB", "4-vCPU-8-GB"},
      {"_é(zone)_", "zone"},
      {"日本", ""},
      {std::string(62, 'a') + " b", std::string(62, 'a')},
      {std::string(70, 'a'), std::string(63, 'a')}};
  for (const auto& [text, value] : cases) {
    EXPECT_EQ(to_label_value(text), value);
    EXPECT_TRUE(is_valid_label_value(value));
    EXPECT_EQ(is_valid_label_value(text), text == value);
  }
}

TEST(Labels, ABadSelectorNamesThePlace) {
  EXPECT_THAT(LabelSelector::parse("a=b,c in d"),
              FailsWith(Code::invalid_argument, "expected '(' at 'd'"));
  EXPECT_THAT(LabelSelector::parse("a,"), FailsWith(Code::invalid_argument, "key at the end"));
}

}  // namespace
}  // namespace davit::kube
