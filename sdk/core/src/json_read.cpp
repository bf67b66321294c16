#include <algorithm>
#include <bit>
#include <charconv>
#include <span>

#include <simdjson.h>

#include <davit/core/json.hpp>

#include "json_opaque.hpp"

namespace davit::json {

namespace dom = simdjson::dom;

namespace {

/// A value costs far more memory than its bytes, once parsed and again once decoded.
constexpr std::size_t max_values = 4'000'000;

/// Punctuation within strings counts too, which spares a second parser.
bool has_too_many_values(std::string_view text) {
  const auto starts_value = [](char one) { return one == ',' || one == '[' || one == '{'; };
  return text.size() > max_values &&
         std::cmp_greater(std::ranges::count_if(text, starts_value), max_values);
}

/// Most texts are no longer, and setting a parser up would cost more than reading one.
constexpr std::size_t small_text = std::size_t{32} << 10U;

/// A static object's destructor may parse after the thread's own objects have gone.
thread_local bool thread_is_ending = false;

struct KeptParser {
  ~KeptParser() { thread_is_ending = true; }
  dom::parser parser;
};

thread_local KeptParser kept;

simdjson::error_code parse_into(dom::document& document, std::string& text, std::size_t depth) {
  if (text.empty()) return simdjson::EMPTY;
  dom::parser own_parser;
  const bool is_usual = text.size() <= small_text && depth == max_view_depth;
  auto& parser = is_usual && !thread_is_ending ? kept.parser : own_parser;
  if (parser.capacity() < text.size()) {
    const auto error = parser.allocate(std::max(text.size(), small_text), depth + 1);
    if (error != simdjson::SUCCESS) return error;
  }
  // With this room after the text, simdjson reads it in place.
  text.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  return parser.parse_into_document(document, text).error();
}

/// A double may have been rounded. In simdjson's tape, a word's first byte is its type, and the
/// rest of the first word is the tape's length.
bool may_hold_double(const dom::document& document) {
  constexpr unsigned type_shift = 56;
  const auto length = document.tape[0] & ((std::uint64_t{1} << type_shift) - 1);
  return std::ranges::any_of(std::span(document.tape.get(), length),
                             [](std::uint64_t word) { return word >> type_shift == 'd'; });
}

std::unexpected<Error> invalid_json(simdjson::error_code error) {
  return fail(Code::bad_reply, "not valid JSON: {}", simdjson::error_message(error));
}

}  // namespace

/// A view holds the bytes of a simdjson element, which keeps simdjson out of the public header.
struct ViewAccess {
  static View wrap(dom::element element, bool may_be_opaque) {
    View view;
    view.may_be_opaque_ = may_be_opaque;
    view.element_ = std::bit_cast<decltype(view.element_)>(element);
    return view;
  }

  template <class T>
  static std::optional<T> get(const View& view) {
    if (view.element_ == View().element_) return std::nullopt;
    const auto element = std::bit_cast<dom::element>(view.element_);
    if constexpr (std::is_same_v<T, dom::element>) {
      return element;
    } else {
      T value{};
      if (element.get(value) != simdjson::SUCCESS) return std::nullopt;
      return value;
    }
  }

  static std::optional<std::string_view> opaque(const View& view) {
    const auto text = view.may_be_opaque_ ? get<std::string_view>(view) : std::nullopt;
    if (!text || !text->starts_with(opaque_mark) || (*text)[1] == opaque_mark) return std::nullopt;
    return text->substr(1);
  }
};

View View::operator[](std::string_view key) const {
  const auto object = ViewAccess::get<dom::object>(*this);
  dom::element member;
  if (!object || object->at_key(key).get(member) != simdjson::SUCCESS) return {};
  return ViewAccess::wrap(member, may_be_opaque_);
}

bool View::exists() const {
  const auto element = ViewAccess::get<dom::element>(*this);
  return element && !element->is_null();
}

bool View::is_object() const { return ViewAccess::get<dom::object>(*this).has_value(); }
bool View::is_array() const { return ViewAccess::get<dom::array>(*this).has_value(); }

std::optional<std::string_view> View::as_string() const {
  const auto text = ViewAccess::get<std::string_view>(*this);
  if (!may_be_opaque_ || !text || !text->starts_with(opaque_mark)) return text;
  return ViewAccess::opaque(*this) ? std::nullopt : std::optional(text->substr(1));
}
std::optional<std::int64_t> View::as_int() const { return ViewAccess::get<std::int64_t>(*this); }
std::optional<double> View::as_double() const {
  const auto text = ViewAccess::opaque(*this);
  if (!text) return ViewAccess::get<double>(*this);
  double nearest = 0;
  const auto read = std::from_chars(text->data(), text->data() + text->size(), nearest);
  return read.ec == std::errc() ? std::optional(nearest) : std::nullopt;
}
std::optional<bool> View::as_bool() const { return ViewAccess::get<bool>(*this); }
std::string View::text() const { return std::string(as_string().value_or("")); }

std::vector<View> View::items() const {
  std::vector<View> items;
  if (const auto array = ViewAccess::get<dom::array>(*this)) {
    items.reserve(array->size());
    for (const auto item : *array) items.push_back(ViewAccess::wrap(item, may_be_opaque_));
  }
  return items;
}

std::vector<std::pair<std::string_view, View>> View::members() const {
  std::vector<std::pair<std::string_view, View>> members;
  if (const auto object = ViewAccess::get<dom::object>(*this)) {
    members.reserve(object->size());
    for (const auto [key, value] : *object) {
      members.emplace_back(key, ViewAccess::wrap(value, may_be_opaque_));
    }
  }
  return members;
}

Value View::to_value() const {
  if (is_object()) {
    const auto all = members();
    Object object(all.size());
    for (const auto& [key, member] : all) object[key] = member.to_value();
    return object;
  }
  if (is_array()) {
    const auto all = items();
    Array array;
    array.reserve(all.size());
    for (const auto& item : all) array.push_back(item.to_value());
    return array;
  }
  if (const auto string = as_string()) return Value(*string);
  if (const auto opaque = ViewAccess::opaque(*this)) return opaque_value(*opaque);
  if (const auto boolean = as_bool()) return *boolean;
  if (const auto integer = as_int()) return *integer;
  if (const auto large = ViewAccess::get<std::uint64_t>(*this)) return *large;
  if (const auto real = as_double()) return *real;
  return nullptr;
}

struct Document::Storage {
  /// simdjson alone reads nearly every text. The others are rewritten for it.
  Result<void> read(std::string text) {
    auto error = parse_into(document, text, max_view_depth);
    if (error == simdjson::SUCCESS && !may_hold_double(document)) return ok();

    auto whole = rewrite_opaque(text, max_depth);
    if (whole.depth > max_depth) {
      return fail(Code::bad_reply, "JSON nests deeper than the limit of {} levels", max_depth);
    }
    if (error == simdjson::SUCCESS && whole.text == text) return ok();
    rewritten = true;
    error = parse_into(document, whole.text, std::max(whole.depth, max_view_depth));
    if (error == simdjson::SUCCESS && whole.depth > max_view_depth) {
      auto shallow = rewrite_opaque(text, max_view_depth);
      error = parse_into(document, shallow.text, max_view_depth);
    }
    if (error != simdjson::SUCCESS) return invalid_json(error);
    return ok();
  }

  dom::document document;
  bool rewritten = false;
};

Result<Document> Document::parse(std::string_view text) {
  std::string copy;
  copy.reserve(text.size() + simdjson::SIMDJSON_PADDING);
  copy = text;
  return consume(std::move(copy));
}

Result<Document> Document::consume(std::string text) {
  if (has_too_many_values(text)) {
    return fail(Code::bad_reply, "JSON has more than the limit of {} values", max_values);
  }
  auto storage = std::make_shared<Storage>();
  DAVIT_CHECK(storage->read(std::move(text)));
  Document document;
  document.storage_ = std::move(storage);
  return document;
}

View Document::root() const& {
  return storage_ ? ViewAccess::wrap(storage_->document.root(), storage_->rewritten) : View();
}

}  // namespace davit::json
