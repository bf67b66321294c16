#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <davit/kit/ini.hpp>

namespace davit::ec2 {

/// Reads the INI dialect of `~/.aws/config` and `~/.aws/credentials`. Keys come in lower case, and
/// one that is indented under "s3 =" as "s3.<key>". A malformed line becomes an entry whose value
/// is an error, so that it fails only its own section.
Result<std::vector<kit::ini::Section>> parse_shared_file(std::string_view text,
                                                         const std::string& source);

}  // namespace davit::ec2
