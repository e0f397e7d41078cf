#include "results/store/masking.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <boost/algorithm/string/replace.hpp>

#include "results/secrets.h"
#include "results/store/stored_experiment.h"

namespace results {
namespace {

std::string as_quoted_for_shell(const std::string& text) {
  return boost::replace_all_copy(text, "'", R"('\'')");
}

}  // namespace

void SecretMask::learn(const RunStart& start) {
  const ExperimentTexts texts = texts_of_experiment(start);
  for (const auto& [name, value] : texts.env) learn_value(name, value);
  for (const std::string& text : texts.all) learn_assignments(text);
  learn_assignments(start.command_line);
}

void SecretMask::learn_value(const std::string& name, const std::string& value) {
  if (!is_secret_setting(name, value)) return;
  replacements_[name + "=" + as_quoted_for_shell(value)] = name + "=" + stars;
  replacements_[fmt::format(R"({}: "{}")", name, as_stored_in_yaml(value))] =
      fmt::format(R"({}: "{}")", name, stars);

  // Logs come line by line, and with the placeholders filled in.
  static const RE2 piece(R"((?s)(.*?)(?:\{\{[^{}]*\}\}|\r?\n|$))", RE2::Latin1);
  // Away from its name, such a value cannot be told from ordinary text.
  static const RE2 common(R"((?i).{0,3}|true|false|none|null|\s*)", RE2::Latin1);
  re2::StringPiece rest(value);
  for (std::string part; !rest.empty() && RE2::Consume(&rest, piece, &part);) {
    if (RE2::FullMatch(part, common)) continue;
    for (const std::string& form : {part, as_stored_in_yaml(part), as_quoted_for_shell(part)}) {
      replacements_[form] = stars;
    }
  }
}

void SecretMask::learn_assignments(const std::string& text) {
  static const RE2 name_and_sign(R"(\b([A-Z][A-Z0-9_]*)=)", RE2::Latin1);
  static const RE2 literal(R"re('([^']*)'|"([^"$`]*)"|([^\s'"$`;&|(){}]+))re", RE2::Latin1);
  re2::StringPiece rest(text);
  for (std::string name; RE2::FindAndConsume(&rest, name_and_sign, &name);) {
    std::string single;
    std::string twice;
    std::string bare;
    if (names_a_secret(name) && RE2::Consume(&rest, literal, &single, &twice, &bare)) {
      learn_value(name, single.append(twice).append(bare));
    }
  }
}

void SecretMask::hide_in(std::string& text) const {
  for (const auto& [secret, shown] : replacements_) boost::replace_all(text, secret, shown);
}

Run without_secrets(Run run) {
  SecretMask mask;
  mask.learn(run.start());
  run.edit_free_texts([&](std::string& text) { mask.hide_in(text); });
  return run;
}

}  // namespace results
