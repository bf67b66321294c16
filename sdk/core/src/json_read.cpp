#include <algorithm>
#include <bit>

#include <simdjson.h>

#include <davit/core/json.hpp>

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

}  // namespace

/// A view holds the bytes of a simdjson element, which keeps simdjson out of the public header.
struct ViewAccess {
  static View wrap(dom::element element) {
    View view;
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
};

View View::operator[](std::string_view key) const {
  const auto object = ViewAccess::get<dom::object>(*this);
  dom::element member;
  if (!object || object->at_key(key).get(member) != simdjson::SUCCESS) return {};
  return ViewAccess::wrap(member);
}

bool View::exists() const {
  const auto element = ViewAccess::get<dom::element>(*this);
  return element && !element->is_null();
}

bool View::is_object() const { return ViewAccess::get<dom::object>(*this).has_value(); }
bool View::is_array() const { return ViewAccess::get<dom::array>(*this).has_value(); }

std::optional<std::string_view> View::as_string() const {
  return ViewAccess::get<std::string_view>(*this);
}
std::optional<std::int64_t> View::as_int() const { return ViewAccess::get<std::int64_t>(*this); }
std::optional<double> View::as_double() const { return ViewAccess::get<double>(*this); }
std::optional<bool> View::as_bool() const { return ViewAccess::get<bool>(*this); }
std::string View::text() const { return std::string(as_string().value_or("")); }

std::vector<View> View::items() const {
  std::vector<View> items;
  if (const auto array = ViewAccess::get<dom::array>(*this)) {
    items.reserve(array->size());
    for (const auto item : *array) items.push_back(ViewAccess::wrap(item));
  }
  return items;
}

std::vector<std::pair<std::string_view, View>> View::members() const {
  std::vector<std::pair<std::string_view, View>> members;
  if (const auto object = ViewAccess::get<dom::object>(*this)) {
    members.reserve(object->size());
    for (const auto [key, value] : *object) members.emplace_back(key, ViewAccess::wrap(value));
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
  if (const auto boolean = as_bool()) return *boolean;
  if (const auto integer = as_int()) return *integer;
  if (const auto large = ViewAccess::get<std::uint64_t>(*this)) return *large;
  if (const auto real = as_double()) return *real;
  return nullptr;
}

struct Document::Storage {
  dom::document document;
};

Result<Document> Document::parse(std::string_view text) {
  if (has_too_many_values(text)) {
    return fail(Code::bad_reply, "JSON has more than the limit of {} values", max_values);
  }
  auto storage = std::make_shared<Storage>();
  dom::parser own_parser;
  auto& parser = text.size() <= small_text && !thread_is_ending ? kept.parser : own_parser;
  auto error = text.empty() ? simdjson::EMPTY : simdjson::SUCCESS;
  if (parser.capacity() < text.size()) {
    error = parser.allocate(std::max(text.size(), small_text), max_depth + 1);
  }
  if (error == simdjson::SUCCESS) {
    error = parser.parse_into_document(storage->document, text.data(), text.size()).error();
  }
  if (error == simdjson::DEPTH_ERROR) {
    return fail(Code::bad_reply, "JSON nests deeper than the limit of {} levels", max_depth);
  }
  if (error != simdjson::SUCCESS) {
    return fail(Code::bad_reply, "not valid JSON: {}", simdjson::error_message(error));
  }
  Document document;
  document.storage_ = std::move(storage);
  return document;
}

View Document::root() const& {
  return storage_ ? ViewAccess::wrap(storage_->document.root()) : View();
}

}  // namespace davit::json
