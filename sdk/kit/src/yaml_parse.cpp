#include <algorithm>
#include <map>
#include <sstream>
#include <stdexcept>

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <davit/core/file.hpp>
#include <davit/core/json.hpp>
#include <davit/core/text.hpp>
#include <davit/kit/yaml.hpp>

namespace davit::kit::yaml {
namespace {

/// These two count what an anchor holds once more for the anchor and for each alias.
constexpr std::size_t max_values = 100'000;
constexpr std::size_t max_text_bytes = std::size_t{16} << 20U;

/// Throwing is the only way to stop yaml-cpp from within an event.
struct Refusal : std::runtime_error {
  Refusal(const Place& place, std::string_view cause)
      : std::runtime_error(say_at(place, "{}", cause)) {}
  explicit Refusal(const Error& error) : std::runtime_error(error.message) {}
};

std::string too_many_values() {
  return fmt::format("more than {} values or {} MiB of text, counting aliases", max_values,
                     max_text_bytes >> 20U);
}

bool is_plain_tag(std::string_view tag) {
  constexpr std::string_view standard = "tag:yaml.org,2002:";
  if (tag.empty() || tag == "?" || tag == "!") return true;
  if (!tag.starts_with(standard)) return false;
  const auto type = tag.substr(standard.size());
  return type == "str" || type == "int" || type == "float" || type == "bool" || type == "map" ||
         type == "seq";
}

/// Builds the tree from events, because yaml-cpp's own has no merges and no limits.
class TreeBuilder final : public YAML::EventHandler {
 public:
  /// With `warnings`, it is lenient.
  TreeBuilder(std::string_view text, std::string source, Warnings* warnings)
      : text_(text), warnings_(warnings), root_{.place = {std::move(source)}} {}

  [[nodiscard]] bool has_root() const { return !root_.is_null(); }
  Node take_root() { return std::move(root_); }
  [[nodiscard]] int last_line() const { return last_line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp starts empty documents without end at a stray comma.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      throw Refusal(place_of(mark), "not valid YAML: a stray character");
    }
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (anchor != YAML::NullAnchor && warnings_ == nullptr) {
      throw Refusal(place_of(mark), "an anchor has no value; quote a value that starts with '&'");
    }
    add_leaf({.text = null_spelling(mark), .place = place_of(mark)}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& written) override {
    if (warnings_ != nullptr && tag == "tag:yaml.org,2002:null") return OnNull(mark, anchor);
    const bool is_binary = warnings_ != nullptr && tag == "tag:yaml.org,2002:binary";
    if (!is_binary) check_tag(mark, tag);
    const auto value = is_binary ? text::base64_decode(written).value_or(written) : written;
    if (!text::is_valid_utf8(value))
      throw Refusal(place_of(mark), "not UTF-8; save the file as UTF-8");
    // It would cut short a path, an argument or a variable.
    if (value.contains('\0')) throw Refusal(place_of(mark), "a value holds a NUL character");
    bool quoted = tag == "!" || tag.ends_with(":str");
    if (!quoted && warnings_ != nullptr) {
      // What looks pasted from a web page counts as it stands.
      const auto plain = check_unquoted(value, place_of(mark));
      quoted = !plain;
      if (!plain) warnings_->push_back(plain.error().message);
    }
    add_leaf({.kind = Kind::scalar, .text = value, .quoted = quoted, .place = place_of(mark)},
             anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw Refusal(place_of(mark), "an alias is inside its own anchor");
    charge(found->second, open_.size(), place_of(mark));
    auto copy = found->second;
    copy.place = place_of(mark);
    add(std::move(copy), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::list, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::map, mark, tag, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    /// Read, and waiting for its value.
    std::optional<Node> key;
    std::map<std::string, int> key_lines;
    std::vector<Node> merged;
  };

  Place place_of(const YAML::Mark& mark) {
    last_line_ = mark.line + 1;
    return {root_.place.source, last_line_};
  }

  [[nodiscard]] std::string null_spelling(const YAML::Mark& mark) const {
    const auto rest = text_.substr(std::min(static_cast<std::size_t>(mark.pos), text_.size()));
    const auto word = rest.substr(0, 5).substr(0, rest.substr(0, 5).find_first_of(" \t\n:,]}"));
    return word == "~" || text::equal_ignoring_case(word, "null") ? std::string(word)
                                                                  : std::string();
  }

  void check_tag(const YAML::Mark& mark, std::string_view tag) {
    if (is_plain_tag(tag)) return;
    tolerate(place_of(mark), "tags are not supported; quote a value that starts with '!'");
  }

  void tolerate(const Place& place, std::string_view flaw) const {
    if (warnings_ == nullptr) throw Refusal(place, flaw);
    warnings_->push_back(say_at(place, "{}", flaw));
  }

  void charge(const Node& node, std::size_t depth, const Place& place) {
    if (depth > max_depth) throw Refusal(place, fmt::format("nested deeper than {}", max_depth));
    bytes_ += node.text.size() + node.key.size();
    if (++values_ > max_values || bytes_ > max_text_bytes) throw Refusal(place, too_many_values());
    for (const auto& child : node.children) charge(child, depth + 1, place);
  }

  void open(Kind kind, const YAML::Mark& mark, std::string_view tag, YAML::anchor_t anchor) {
    check_tag(mark, tag);
    Node node{.kind = kind, .place = place_of(mark)};
    charge(node, open_.size(), node.place);
    open_.push_back({.node = std::move(node), .anchor = anchor});
  }

  void close() {
    auto done = std::move(open_.back());
    open_.pop_back();
    // A map's own keys win over merged ones, and an earlier merge over a later.
    for (auto& member : done.merged) {
      if (done.key_lines.emplace(member.key, 0).second) {
        done.node.children.push_back(std::move(member));
      }
    }
    add(std::move(done.node), done.anchor);
  }

  void add_leaf(Node node, YAML::anchor_t anchor) {
    charge(node, open_.size(), node.place);
    add(std::move(node), anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      charge(node, open_.size(), node.place);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      if (node.is_null()) return;
      if (!root_.is_null()) throw Refusal(node.place, "a second document; the file may hold one");
      root_ = std::move(node);
    } else if (open_.back().node.kind == Kind::list) {
      open_.back().node.children.push_back(std::move(node));
    } else {
      add_to_map(open_.back(), std::move(node));
    }
  }

  void add_to_map(Collection& map, Node node) {
    if (!map.key) {
      if (node.kind == Kind::list || node.kind == Kind::map) {
        throw Refusal(node.place, "a key is not text; quote a value that starts with '{' or '['");
      }
      if (node.text.size() > max_key_bytes) {
        throw Refusal(node.place, fmt::format("a key is longer than {} bytes", max_key_bytes));
      }
      if (const auto plain = check_plain_spaces(node.text, node.place); !plain && !node.quoted) {
        throw Refusal(plain.error());
      }
      map.key = std::move(node);
      return;
    }
    auto key = *std::move(map.key);
    map.key.reset();
    node.place = std::move(key.place);
    if (key.text == "<<" && !key.quoted) {
      merge(map, std::move(node));
      return;
    }
    if (const auto [first, fresh] = map.key_lines.emplace(key.text, node.place.line); !fresh) {
      tolerate(node.place, fmt::format("duplicate of the key on line {}", first->second));
      std::erase_if(map.node.children, [&](const Node& child) { return child.key == key.text; });
    }
    node.key = std::move(key.text);
    map.node.children.push_back(std::move(node));
  }

  static void merge(Collection& map, Node from) {
    if (from.kind == Kind::list) {
      for (auto& item : from.children) merge(map, std::move(item));
      return;
    }
    if (from.kind != Kind::map) throw Refusal(from.place, "'<<' takes a map or a list of maps");
    std::ranges::move(from.children, std::back_inserter(map.merged));
  }

  std::string_view text_;
  Warnings* warnings_;
  Node root_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
  int document_start_ = -1;
  int last_line_ = 1;
};

/// yaml-cpp notices an open quote only at the end of the file, so look for where it began.
int line_of_open_quote(std::string_view text, int from) {
  int number = 0;
  for (const auto line : text::split(text, '\n')) {
    if (++number < from || text::trim(line).starts_with('#')) continue;
    if (std::ranges::count(line, '"') % 2 == 1 || std::ranges::count(line, '\'') % 2 == 1) {
      return number;
    }
  }
  return from;
}

/// yaml-cpp puts the file's own text after a colon, so its words are shown only up to there.
std::unexpected<Error> syntax_error(const YAML::Exception& thrown, std::string_view text,
                                    Place last_read) {
  namespace message = YAML::ErrorMsg;
  const auto cause = std::string_view(thrown.msg).substr(0, thrown.msg.find(':'));
  if (cause == message::DOC_IN_SCALAR || cause == message::EOF_IN_SCALAR) {
    last_read.line = line_of_open_quote(text, last_read.line);
    return fail_at(last_read, "not valid YAML: a quote is not closed");
  }
  const auto lines = text::split(text, '\n');
  const auto index = std::min(static_cast<std::size_t>(thrown.mark.line), lines.size() - 1);
  // After a colon, such a space makes the key a value, and only the next line fails.
  for (auto at = std::min(static_cast<std::size_t>(last_read.line) - 1, index); at <= index; ++at) {
    const auto spaces = check_plain_spaces(lines[at], {last_read.source, static_cast<int>(at) + 1});
    if (!spaces) return fail(spaces.error());
  }
  const auto indentation = lines[index].substr(0, lines[index].find_first_not_of(" \t"));
  std::string_view remedy = "check the indentation, and quote a value with punctuation";
  if (indentation.contains('\t')) remedy = "indent with spaces, not tabs";
  if (text::trim(text).starts_with("//") || text::trim(lines[index]).starts_with("//")) {
    remedy = "start a comment with '#', not '//'";
  }
  if (cause.contains("escape")) remedy = "put a value with a backslash in single quotes";
  return fail_at({last_read.source, static_cast<int>(index) + 1}, "not valid YAML: {}; {}", cause,
                 remedy);
}

/// yaml-cpp scans a whole bracketed value before its first event, out of reach of our limits, and
/// keeps a hundred bytes for each mark of punctuation in it.
Result<void> check_punctuation(std::string_view text, const std::string& source) {
  constexpr std::size_t max_marks = 4 * max_values;
  std::size_t values = 0;
  std::size_t other_marks = 0;
  for (const char character : text) {
    values += std::string_view("[{,").contains(character) ? 1 : 0;
    other_marks += std::string_view(":?\"'*&!#").contains(character) ? 1 : 0;
  }
  if (values > max_values) return fail_at({source}, "{}", too_many_values());
  if (values + other_marks <= max_marks) return ok();
  return fail_at({source}, "more than {} marks of punctuation", max_marks);
}

/// JSON escapes a character past U+FFFF as two halves, which yaml-cpp refuses. So each such escape
/// of a JSON file becomes the character itself.
std::string with_surrogates_joined(std::string_view text) {
  constexpr std::size_t pair_size = std::string_view(R"(\ud83d\ude00)").size();
  if (!text.contains("\\u") || !json::Document::parse(text)) return std::string(text);
  std::string joined;
  for (auto at = text.find('\\'); at != std::string_view::npos; at = text.find('\\')) {
    joined += text.substr(0, at);
    text.remove_prefix(at);
    const auto start = text::to_lower(text.substr(0, 4));
    if (start >= R"(\ud8)" && start <= R"(\udb)") {
      const auto pair = json::Document::parse(fmt::format(R"("{}")", text.substr(0, pair_size)));
      if (pair) {
        joined += pair->root().text();
        text.remove_prefix(pair_size);
        continue;
      }
    }
    joined += text.substr(0, 2);
    text.remove_prefix(2);
  }
  return joined.append(text);
}

Result<Node> build_tree(std::string_view text, const std::string& source, Warnings* warnings) {
  DAVIT_CHECK(check_is_text(text, source));
  DAVIT_CHECK(check_punctuation(text, source));
  auto document = with_surrogates_joined(text);
  if (!document.ends_with('\n')) document += '\n';
  TreeBuilder builder(document, source, warnings);
  // Without the end marker, yaml-cpp lets an open quote swallow the rest of the file.
  std::istringstream stream(document + "...\n");
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
      if (warnings != nullptr && builder.has_root()) break;
    }
  } catch (const Refusal& refusal) {
    return fail(Code::invalid_argument, "{}", refusal.what());
  } catch (const YAML::Exception& thrown) {
    return syntax_error(thrown, document, {source, builder.last_line()});
  }
  return builder.take_root();
}

}  // namespace

Result<Node> parse(std::string_view text, const std::string& source) {
  return build_tree(text, source, nullptr);
}

Result<Node> parse_leniently(std::string_view text, const std::string& source, Warnings& warnings) {
  return build_tree(text, source, &warnings);
}

Result<Node> read(const std::filesystem::path& path) {
  DAVIT_TRY(const auto text, read_text_file(path));
  return parse(text, path.string());
}

}  // namespace davit::kit::yaml
