#include "results/metrics/files/json_values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>

#include "results/metrics/lines/number.h"
#include "results/text.h"

namespace results {
namespace {

constexpr std::size_t max_json_depth = 200;
constexpr std::size_t most_keys_named = 12;

// Python writes these words into JSON, although they are none of it.
std::string with_python_words_quoted(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  bool is_in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const auto take = [&](std::string_view word, std::string_view number) {
      if (c != word[0] || !text.substr(i).starts_with(word)) return false;
      result += number;
      i += word.size() - 1;
      return true;
    };
    if (!is_in_string &&
        (take("NaN", R"("nan")") || take("Infinity", R"("inf")") || take("-Infinity", R"("-inf")")))
      continue;
    result += c;
    if (c == '"') is_in_string = !is_in_string;
    if (c == '\\' && i + 1 < text.size()) result += text[++i];
  }
  return result;
}

// Follows one path while the documents are walked.
class PathFollower {
 public:
  PathFollower(std::string path, bool with_surroundings)
      : path_(std::move(path)), with_surroundings_(with_surroundings) {}

  // The path is compared as text, so a key may have dots in it.
  void enter(std::size_t depth, std::string_view key, bool is_index) {
    matched_.resize(depth);
    const std::size_t at = matched_.back();
    matched_.push_back(std::string::npos);
    if (depth <= item_depth_) item_depth_ = 0;
    if (at >= path_.size()) return;
    if (with_surroundings_ && (is_index || path_[at] == '*')) {
      if (item_depth_ == 0) item_depth_ = depth;
      values_.surroundings.push_back(0);
    }
    note_choice(at, key);
    const std::string_view rest = std::string_view(path_).substr(at);
    for (const std::string_view part : {key, std::string_view("*")}) {
      if (!rest.starts_with(part) || (rest.size() > part.size() && rest[part.size()] != '.'))
        continue;
      matched_.back() = at + part.size() + 1;
      return;
    }
  }

  bool has_arrived(std::size_t depth) const { return matched_[depth] == path_.size() + 1; }
  void take(double number) { values_.numbers.push_back(number); }
  // A number that stands between the items, such as their count, is no part of one.
  void pass(std::size_t depth, double number) {
    const bool is_between_items = depth == item_depth_ && matched_[depth] < path_.size();
    if (item_depth_ > 0 && !is_between_items) values_.surroundings.push_back(number);
  }
  void take_null() { has_null_ = true; }
  void refuse(std::string_view what, const std::string& remedy = "") {
    if (values_.problem.empty())
      values_.problem = fmt::format("has {} at {}, and no number{}", what, path_, remedy);
  }
  const std::string& path() const { return path_; }

  JsonValues result() && {
    if (!values_.problem.empty()) values_.numbers.clear();
    if (!values_.problem.empty() || !values_.numbers.empty()) return std::move(values_);
    std::string problem = fmt::format("has {} at {}", has_null_ ? "null" : "nothing", path_);
    if (!has_null_ && !choices_.empty()) {
      problem += fmt::format("; {} has {}",
                             furthest_ == 0 ? "its top level" : path_.substr(0, furthest_ - 1),
                             fmt::join(choices_, ", "));
    }
    return {{}, printable(problem), true};
  }

 private:
  // Keeps the keys of the last place that the path leads to, for the message.
  void note_choice(std::size_t at, std::string_view key) {
    if (at > furthest_) choices_.clear();
    furthest_ = std::max(furthest_, at);
    if (at < furthest_ || choices_.size() > most_keys_named) return;
    const std::string shown(key.substr(0, 60));
    if (std::ranges::count(choices_, shown) > 0) return;
    choices_.push_back(choices_.size() == most_keys_named ? "and more" : shown);
  }

  std::string path_;
  bool with_surroundings_;
  std::size_t item_depth_ = 0;  // of the item whose numbers are surroundings; 0 outside one
  std::vector<std::size_t> matched_{0};  // by depth: where the rest of the path begins, or npos
  std::size_t furthest_ = 0;
  std::vector<std::string> choices_;
  bool has_null_ = false;
  JsonValues values_;
};

// Builds no document, since one takes many times the memory of its text.
class JsonWalker : public nlohmann::json::json_sax_t {
 public:
  explicit JsonWalker(std::vector<PathFollower>& followers) : followers_(followers) {}

  bool null() override {
    return value([](PathFollower& each) { each.take_null(); });
  }
  bool boolean(bool truth) override {
    return value([&](PathFollower& each) { each.refuse(truth ? "true" : "false"); });
  }
  bool number_integer(number_integer_t whole) override { return number(whole); }
  bool number_unsigned(number_unsigned_t whole) override { return number(whole); }
  bool number_float(double real, const std::string& /*text*/) override { return number(real); }
  bool string(std::string& text) override {
    return value([&](PathFollower& each) {
      if (const auto parsed = parse_printed_number(text)) return each.take(*parsed);
      each.refuse("a text");
    });
  }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override {
    value([](PathFollower& each) { each.refuse("an object", "; add one of its keys"); });
    return open(std::nullopt);
  }
  bool start_array(std::size_t /*size*/) override {
    value([](PathFollower& each) {
      each.refuse("a list",
                  fmt::format("; write {0}.0 for its first item, or {0}.* for all", each.path()));
    });
    return open(0);
  }
  bool key(std::string& name) override {
    for (PathFollower& each : followers_)
      each.enter(next_indices_.size(), name, next_indices_.back().has_value());
    return true;
  }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

  bool is_too_deep() const { return next_indices_.size() > max_json_depth; }

 private:
  template <typename Action>
  bool value(const Action& on_arrival) {
    const std::size_t depth = next_indices_.size();
    if (depth > 0 && next_indices_.back()) {
      std::string index = std::to_string((*next_indices_.back())++);
      key(index);
    }
    for (PathFollower& each : followers_)
      if (each.has_arrived(depth)) on_arrival(each);
    return true;
  }
  template <typename Number>
  bool number(Number parsed) {
    value([&](PathFollower& each) { each.take(static_cast<double>(parsed)); });
    for (PathFollower& each : followers_)
      each.pass(next_indices_.size(), static_cast<double>(parsed));
    return true;
  }
  bool open(std::optional<std::size_t> first_index) {
    next_indices_.push_back(first_index);
    return !is_too_deep();
  }
  bool close() {
    next_indices_.pop_back();
    return true;
  }

  std::vector<PathFollower>& followers_;
  std::vector<std::optional<std::size_t>> next_indices_;  // of each open list; none for an object
};

// Returns what is wrong with the text, or nothing.
std::string walk_documents(std::string_view text, std::vector<PathFollower>& followers) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return "is in UTF-16, and JSON has to be in UTF-8; save it so";
  std::istringstream input(with_python_words_quoted(text));
  JsonWalker walker(followers);
  while (!(input >> std::ws).eof()) {
    if (nlohmann::json::sax_parse(input, &walker, nlohmann::json::input_format_t::json, false))
      continue;
    if (walker.is_too_deep()) return fmt::format("is nested more than {} deep", max_json_depth);
    if (input.eof()) return "is no valid JSON: it ends too early, as if it was cut off";
    const std::string_view read = input.view().substr(0, input.tellg() - std::streampos(1));
    return fmt::format("is no valid JSON at line {}; read other text with `regex`",
                       std::ranges::count(read, '\n') + 1);
  }
  return "";
}

}  // namespace

std::vector<JsonValues> json_values(std::string_view text, const std::vector<std::string>& paths,
                                    bool with_surroundings) {
  std::vector<PathFollower> followers;
  followers.reserve(paths.size());
  for (const std::string& path : paths) followers.emplace_back(path, with_surroundings);
  const std::string problem = walk_documents(text, followers);
  // The values before a break are not used, since they may be any part of the whole.
  std::vector<JsonValues> all(paths.size(), {.problem = problem});
  for (std::size_t i = 0; problem.empty() && i < all.size(); ++i)
    all[i] = std::move(followers[i]).result();
  return all;
}

}  // namespace results
