#include "results/secrets.h"

#include <re2/re2.h>

#include <boost/algorithm/string.hpp>

#include "results/name_words.h"
#include "results/parameters.h"

namespace results {
namespace {

bool surely_names_a_secret(const NameWords& words) {
  if (words.has(R"(\w*(password|passwd|passphrase|secret|credential|apikey)\w*)")) return true;
  // These say where a secret is, or what it is like.
  if (words.ends_with("file|path|dir|limit|len|length|count|budget|size|type|rate")) return false;
  if (words.has(R"((api|auth|access|bearer|refresh|oauth|hf|hub|github|gitlab) ?token\d*)") ||
      words.has("(api|access|private|auth|license|account|encryption|signing) ?keys?")) {
    return true;
  }
  if (words.has("disable|enable|use")) return false;
  if (words.has(R"(\w*token\d*)")) {
    // A language model's tokens are no secrets.
    return !words.has("max|min|num|per|eos|bos|pad|unk|sep|cls|mask|stop|first|dispatcher|drop") &&
           !words.ends_with("ids?");
  }
  if (words.ends_with("key")) {
    return !words.has("public") &&
           words.has(
               "wandb|openai|anthropic|hf|comet|neptune|kaggle|ngc|aws|s3|azure|gcp|ssh|deploy|"
               "master|admin|app|client|service|storage");
  }
  return words.is("pass") ||
         words.ends_with(
             R"(creds|pat|auth|authorization|bearer|cookie|dsn|connection string|webhook( url)?|)"
             R"(\w+ pwd|(db|user|admin|root|proxy|smtp|ftp|redis|mysql|registry|docker|ssh) ?pass)");
}

// Such a name may as well be that of a field in a data set.
bool may_name_a_secret_key(const NameWords& words) {
  return words.ends_with("key") &&
         !words.has(
             "disable|enable|use|public|sort|cache|partition|primary|metric|text|input|output|"
             "label|json|data|dataset|image|feature|column|target|prompt|split|loss|config");
}

}  // namespace

bool names_a_secret(std::string_view name) {
  const NameWords words(name);
  return surely_names_a_secret(words) || may_name_a_secret_key(words);
}

bool is_secret_setting(std::string_view name, std::string_view value) {
  static const RE2 on_or_off(R"((?i)\d?|true|false|yes|no|on|off|none|null|auto)", RE2::Latin1);
  static const RE2 field("[A-Za-z][a-z]{0,8}([_./][a-z]{1,9}){0,2}", RE2::Latin1);
  if (RE2::FullMatch(value, on_or_off)) return false;
  const NameWords words(name);
  if (surely_names_a_secret(words)) return true;
  // What reads as a generated key is one, whatever else its name says.
  static const RE2 generated(R"([\w+=-]*[A-Za-z0-9]{20}[\w+/=-]*)", RE2::Latin1);
  if (words.ends_with("key") && !words.has("public") && RE2::FullMatch(value, generated))
    return true;
  return may_name_a_secret_key(words) && !RE2::FullMatch(value, field);
}

std::vector<std::string> pieces_hidden_in_reports(const std::string& secret) {
  // Logs come line by line, and with the placeholders filled in.
  static const RE2 piece(R"((?s)(.*?)(?:\{\{[^{}]*\}\}|\r?\n|$))", RE2::Latin1);
  // Away from its name, such a value cannot be told from ordinary text.
  static const RE2 common(R"((?i).{0,3}|true|false|none|null|\s*)", RE2::Latin1);
  std::vector<std::string> pieces;
  re2::StringPiece rest(secret);
  for (std::string part; !rest.empty() && RE2::Consume(&rest, piece, &part);)
    if (!RE2::FullMatch(part, common)) pieces.push_back(part);
  return pieces;
}

std::vector<std::string> pieces_hidden_in_logs(const std::string& value, bool is_named_secret) {
  // `from_env` also passes on settings such as 1 or eth0, and hiding those would destroy the log.
  const std::size_t shortest = is_named_secret ? 4 : 6;
  if (value.size() < (finite_number(value) ? 2 * shortest : shortest)) return {};
  // Shells, Python and JSON print these characters otherwise, and launchers prefix each line.
  std::vector<std::string> pieces;
  boost::split(pieces, value, boost::is_any_of("\n\r'\"\\"));
  constexpr std::size_t shortest_piece = 8;
  std::erase_if(pieces, [](const std::string& piece) { return piece.size() < shortest_piece; });
  if (pieces.empty() || value.find('\n') == std::string::npos) pieces.push_back(value);
  return pieces;
}

}  // namespace results
