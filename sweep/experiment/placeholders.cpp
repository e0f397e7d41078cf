#include "sweep/experiment/placeholders.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <vector>

#include "remote/shell.h"
#include "remote/text.h"
#include "results/analysis/lists.h"
#include "results/parameters.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/shell_context.h"

namespace sweep {
namespace {

using Quoting = ShellContext::Quoting;

constexpr std::size_t max_placeholders_in_text = 1024;

struct Placeholder {
  std::string_view written;  // with its braces
  std::string_view name;
  std::string_view filter;

  std::string usual_name() const { return with_underscores(name); }
};

std::optional<PlaceholderValue> value_of_placeholder(const Placeholder& placeholder,
                                                     const PlaceholderValues& values) {
  const std::string name = placeholder.usual_name();
  auto value = values(name);
  // The part before a dot may be a role, whose name keeps its hyphens.
  const bool may_name_role = name != placeholder.name && name.find('.') != std::string::npos;
  return !value && may_name_role ? values(placeholder.name) : value;
}

// A bare --x and no flag at all are the two forms that argparse, Hugging Face and absl all take.
std::vector<std::string> as_flag(std::string_view name, const PlaceholderValue& value) {
  using Kind = PlaceholderValue::Kind;
  if (value.is_field) name.remove_prefix(name.rfind('.') + 1);
  if (value.kind == Kind::off || value.text.empty()) return {};
  return {value.kind == Kind::on ? fmt::format("--{}", name)
                                 : fmt::format("--{}={}", name, value.text)};
}

// The text with a shell_slot in the place of each placeholder.
struct PlaceholderTemplate {
  std::string text;
  std::vector<Placeholder> placeholders;
};

std::optional<Placeholder> leading_placeholder(std::string_view text) {
  std::size_t at = 2;
  const auto take_name = [&] {
    const std::size_t start = std::min(text.find_first_not_of(' ', at), text.size());
    std::size_t end = start;
    for (; end < text.size(); ++end) {
      const auto c = static_cast<unsigned char>(text[end]);
      if (!std::isalpha(c) && c != '_' &&
          (end == start || (!std::isdigit(c) && c != '.' && c != '-')))
        break;
    }
    at = std::min(text.find_first_not_of(' ', end), text.size());
    return text.substr(start, end - start);
  };
  Placeholder placeholder{.name = take_name()};
  if (text.substr(at).starts_with('|')) {
    ++at;
    placeholder.filter = take_name();
    if (placeholder.filter.empty()) return std::nullopt;
  }
  if (placeholder.name.empty() || !text.substr(at).starts_with("}}")) return std::nullopt;
  placeholder.written = text.substr(0, at + 2);
  return placeholder;
}

PlaceholderTemplate parse_placeholders(std::string_view text) {
  if (text.find(shell_slot) != std::string_view::npos)
    throw UsageError("no process can be given a NUL byte; remove it");
  PlaceholderTemplate parsed;
  for (std::size_t open = 0; (open = text.find("{{")) != std::string_view::npos;) {
    parsed.text += text.substr(0, open);
    const bool is_escaped = open > 0 && text[open - 1] == '\\';
    text.remove_prefix(open);
    if (is_escaped) {
      parsed.text.back() = '{';
      parsed.text += '{';
      text.remove_prefix(2);
    } else if (const auto placeholder = leading_placeholder(text)) {
      if (parsed.placeholders.size() == max_placeholders_in_text) {
        throw UsageError(
            "the text has more than the limit of 1,024 placeholders; move it into a script");
      }
      parsed.text += shell_slot;
      parsed.placeholders.push_back(*placeholder);
      text.remove_prefix(placeholder->written.size());
    } else {
      parsed.text += '{';
      text.remove_prefix(1);
    }
  }
  parsed.text += text;
  return parsed;
}

std::string inside_single_quotes(const std::string& text) {
  return boost::replace_all_copy(text, "'", R"('\'')");
}

std::string without_python(const std::string& command) {
  static const RE2 python(
      R"(^\s*(?:[^\s=;&|]*/)?python(?:3(?:\.\d+)?)?(?:\s|\\\n)+(?:-u(?:\s|\\\n)+)?)", RE2::Latin1);
  std::string script = command;
  RE2::Replace(&script, python, "");
  return script;
}

class PlaceholderExpander {
 public:
  explicit PlaceholderExpander(const PlaceholderValues& values, bool is_inside_command = false)
      : values_(values), is_inside_command_(is_inside_command) {}

  std::string as_text(std::string_view text) {
    const auto parsed = parse_placeholders(text);
    std::string out;
    auto placeholder = parsed.placeholders.begin();
    for (const char c : parsed.text) {
      if (c == shell_slot) {
        out += fmt::format("{}", fmt::join(words_of(*placeholder++), " "));
      } else {
        out += c;
      }
    }
    return out;
  }

  std::string as_shell(std::string_view text) {
    const auto parsed = parse_placeholders(text);
    const ShellScan scan = scan_shell(parsed.text);
    if (!scan.unclosed.empty()) {
      throw UsageError(fmt::format(
          "a {} in this shell text is never closed; close it, or put a backslash before it",
          scan.unclosed));
    }
    ends_in_here_document_ = scan.ends_in_here_document;
    std::string_view rest = parsed.text;
    if (is_inside_command_) rest = rest.substr(0, scan.code_end);
    std::string out;
    for (std::size_t i = 0, slot = 0; (slot = rest.find(shell_slot)) != std::string_view::npos;
         ++i) {
      out += rest.substr(0, slot);
      rest.remove_prefix(slot + 1);
      insert(parsed.placeholders.at(i), scan.slots.at(i), rest, out);
    }
    return out += rest;
  }

 private:
  std::vector<std::string> words_of(const Placeholder& placeholder) {
    const auto& [written, spelled, filter] = placeholder;
    const std::string name = placeholder.usual_name();
    const bool is_command = name == "command";
    static const std::vector<std::string> command_filters{"quoted", "script"};
    static const std::vector<std::string> value_filters{"words", "flag"};
    const auto& filters = is_command ? command_filters : value_filters;
    if (!filter.empty() && std::ranges::count(filters, filter) == 0) {
      throw UsageError(
          fmt::format("unknown filter in {}{}", written, suggest_choice(filter, filters)));
    }
    if (is_command && is_inside_command_)
      throw UsageError("`command` cannot hold {{command}}; use that in a role's command");
    const auto value = value_of_placeholder(placeholder, values_);
    if (!value && filter == "flag") return {};
    if (!value)
      throw UnknownPlaceholder(name.find('.') == std::string::npos ? name : std::string(spelled));
    const std::string& text = value->text;
    if (text.find(shell_slot) != std::string::npos)
      throw UsageError(fmt::format("the value of {} holds a NUL byte", written));
    if (filter == "flag") return as_flag(spelled, *value);
    if (filter == "words") return remote::split(text, " \t\r\n");
    if (!is_command) return {text};
    PlaceholderExpander inner(values_, true);
    // The newline makes a last backslash continue the line, as it would in a script.
    const std::string command =
        inner.as_shell((filter == "script" ? without_python(text) : text) + '\n');
    ends_in_here_document_ = inner.ends_in_here_document_;
    return {command};
  }

  void insert(const Placeholder& placeholder, const ShellContext& context, std::string_view rest,
              std::string& out) {
    if (context.quoting == Quoting::comment) {
      out += placeholder.written;
      return;
    }
    const auto words = words_of(placeholder);
    if (context.after_dollar) out.insert(out.size() - 1, "\\");
    if (context.quoting != Quoting::bare) {
      out += quoted_for(context, placeholder, fmt::format("{}", fmt::join(words, " ")), out, rest);
    } else if (placeholder.name == "command" && placeholder.filter != "quoted") {
      const auto next = rest.find_first_not_of(" \t");
      if (ends_in_here_document_ && next != std::string_view::npos && rest[next] != '\n') {
        throw UsageError(
            "nothing can be appended to a command that ends in a here-document; move it into a "
            "script");
      }
      out += words.front();
      if (ends_in_here_document_) out += '\n';
    } else {
      insert_bare(words, context, rest, out);
    }
  }

  static void insert_bare(const std::vector<std::string>& words, const ShellContext& context,
                          std::string_view rest, std::string& out) {
    if (words.empty()) {
      if (rest.starts_with('#') || context.after_variable) {
        out += "''";
      } else if (context.starts_word && out.ends_with(' ') && !out.ends_with("\\ ") &&
                 (rest.empty() || rest[0] == ' ')) {
        out.pop_back();
      }
    }
    for (const auto& word : words) {
      if (&word != &words.front()) out += ' ';
      const bool would_expand = context.in_brace_list && (word.find(',') != std::string::npos ||
                                                          word.find("..") != std::string::npos);
      out += context.after_variable || context.joins_syntax || would_expand
                 ? "'" + inside_single_quotes(word) + "'"
                 : remote::quote(word);
    }
  }

  static std::string quoted_for(const ShellContext& context, const Placeholder& placeholder,
                                const std::string& value, std::string_view before,
                                std::string_view after) {
    constexpr std::string_view special_in_double_quotes = "\\$`\"";
    const auto refuse = [&](std::string_view where, std::string_view remedy) {
      return UsageError(fmt::format("the value {} of {} cannot stand {}; {}", in_quotes(value),
                                    placeholder.written, where, remedy));
    };
    const std::string_view use_variable = "set a shell variable to it first, and use that";
    switch (context.quoting) {
      case Quoting::single_quotes:
        return inside_single_quotes(value);
      case Quoting::double_quotes:
        return (context.after_variable ? "\"\"" : "") +
               remote::with_backslashes(value, special_in_double_quotes);
      case Quoting::braces_in_double_quotes:
        return '"' + remote::with_backslashes(value, special_in_double_quotes) + '"';
      case Quoting::here_document:
      case Quoting::literal_here_document: {
        const auto line_start = before.substr(before.find_last_of("\n\t") + 1);
        const bool may_end_it =
            fmt::format("{}{}{}", line_start, value,
                        after.substr(0, after.find_first_of(std::string_view("\n\0", 2)))) ==
            context.here_delimiter;
        if (may_end_it || value.find('\n') != std::string::npos || value.starts_with('\t'))
          throw refuse("in a here-document", use_variable);
        if (context.quoting == Quoting::literal_here_document) return value;
        return (context.after_variable ? "${0+}" : "") + remote::with_backslashes(value, "\\$`");
      }
      case Quoting::arithmetic:
        if (value.empty() ||
            value.find_first_not_of("0123456789", value[0] == '-' ? 1 : 0) != std::string::npos ||
            (value.size() > 1 && value[0] == '0') || context.after_variable) {
          throw refuse("in shell arithmetic",
                       "use a whole number without leading zeros, or `derive`");
        }
        return value;
      case Quoting::backticks:
        if (remote::quote(value) != value ||
            before.find('$', before.rfind('`')) != std::string_view::npos) {
          throw refuse("inside backticks", "write $(...) instead");
        }
        return value;
      case Quoting::dollar_quotes:
        if (remote::quote(value) != value)
          throw refuse("inside $'...'", "close those quotes before it");
        return value;
      default:
        throw refuse("in the name that ends a here-document", "use a fixed name");
    }
  }

  const PlaceholderValues& values_;
  bool is_inside_command_;
  bool ends_in_here_document_ = false;  // of the text expanded last
};

}  // namespace

PlaceholderValue::PlaceholderValue(const results::Parameter& parameter)
    : text(parameter.is_null ? "" : parameter.text),
      is_field(parameter.name.find('.') != std::string::npos) {
  if (parameter.is_null) kind = Kind::null;
  if (parameter.is_switch) kind = results::switch_in(text) == true ? Kind::on : Kind::off;
}

UnknownPlaceholder::UnknownPlaceholder(const std::string& placeholder)
    : UsageError("unknown placeholder {{" + placeholder + "}}"), name(placeholder) {}

std::string expand_in_command(std::string_view text, const PlaceholderValues& values) {
  return PlaceholderExpander(values).as_shell(text);
}

std::string expand_in_text(std::string_view text, const PlaceholderValues& values) {
  return PlaceholderExpander(values).as_text(text);
}

bool expands_to_null(std::string_view text, const PlaceholderValues& values) {
  const auto placeholder = text.starts_with("{{") ? leading_placeholder(text) : std::nullopt;
  if (!placeholder || placeholder->written != text) return false;
  const auto value = value_of_placeholder(*placeholder, values);
  return value && value->kind == PlaceholderValue::Kind::null;
}

std::vector<std::string> flag_placeholders(std::string_view text) {
  std::vector<std::string> names;
  for (const auto& placeholder : parse_placeholders(text).placeholders) {
    if (placeholder.filter == "flag") results::add_once(names, placeholder.usual_name());
  }
  return names;
}

}  // namespace sweep
