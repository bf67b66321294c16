#include <davit/core/file.hpp>
#include <davit/testing/matchers.hpp>

#include "support/files.hpp"

namespace davit::testing {
namespace {

using namespace std::string_view_literals;

TEST(Files, TextIsTheSameHoweverItWasSaved) {
  TempDir files;
  for (const auto bytes :
       {"\u00E9\n\nz"sv, "\u00E9\r\n\r\nz"sv, "\u00E9\r\rz"sv, "\uFEFF\u00E9\r\n\nz"sv,
        "\xFF\xFE\xE9\0\r\0\n\0\n\0z\0"sv, "\xFE\xFF\0\xE9\0\n\0\n\0z"sv}) {
    EXPECT_THAT(read_text_file(files.write("f", bytes)), IsOkAnd("\u00E9\n\nz"));
    EXPECT_THAT(read_file(files.path() / "f"), IsOkAnd(bytes));
  }
}

TEST(Files, ErrorsNameThePathAndTheCause) {
  TempDir files;
  EXPECT_THAT(read_file(files.path() / "gone"), FailsWith(Code::not_found, "/gone: No such file"));
  EXPECT_THAT(read_file(files.path()), FailsWith(Code::invalid_argument, "Is a directory"));
  for (const auto bytes : {"\xFF\xFEz"sv, "\xFF\xFE\0\xD8"sv}) {
    EXPECT_THAT(read_text_file(files.write("f", bytes)),
                FailsWith(Code::invalid_argument, "/f: broken UTF-16"));
  }
}

TEST(Files, ANulDoesNotCutAPathShort) {
  TempDir files;
  const auto path = files.write("f", "1").string().append("\0.pem"sv);
  EXPECT_THAT(read_file(path), FailsWith(Code::invalid_argument, "/f: the path goes on after"));
}

TEST(Files, TheLimitIsExact) {
  TempDir files;
  const auto file = files.write("f", "12345");
  EXPECT_THAT(read_file(file, 5), IsOk());
  EXPECT_THAT(read_file(file, 4), FailsWith(Code::invalid_argument, "limit of 4 bytes"));
}

}  // namespace
}  // namespace davit::testing
