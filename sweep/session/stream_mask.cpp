#include "sweep/session/stream_mask.h"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cstdlib>
#include <set>
#include <utility>

#include "results/parameters.h"
#include "results/secrets.h"

namespace sweep {
namespace {

// `from_env` also passes on settings such as 1 or eth0, and masking those would destroy the log.
bool can_be_masked(const std::string& value, bool is_named_secret) {
  const bool is_number = results::finite_number(value).has_value();
  if (is_named_secret) return value.size() >= (is_number ? 8 : 4);
  return value.size() >= (is_number ? 12 : 6);
}

void add_secrets_of(const Environment& env, std::set<std::string>& texts) {
  for (const auto& [name, setting] : env) {
    const char* given =
        setting.from_env.empty() ? setting.text.c_str() : std::getenv(setting.from_env.c_str());
    const std::string value = given == nullptr ? "" : given;
    const bool is_named = results::is_secret_setting(name, value) ||
                          results::is_secret_setting(setting.from_env, value);
    if ((setting.from_env.empty() && !is_named) || !can_be_masked(value, is_named)) continue;
    // Shells, Python and JSON print these characters otherwise, and launchers prefix each line.
    std::vector<std::string> parts;
    boost::split(parts, value, boost::is_any_of("\n\r'\"\\"));
    constexpr std::size_t shortest_part = 8;
    std::erase_if(parts, [](const std::string& part) { return part.size() < shortest_part; });
    texts.insert(parts.begin(), parts.end());
    if (parts.empty() || value.find('\n') == std::string::npos) texts.insert(value);
  }
}

bool is_looked_for(const std::string& text, const results::LogRules& rules) {
  const auto holds = [&](const std::string& pattern) {
    return pattern.find(text) != std::string::npos;
  };
  for (const results::Metric& metric : rules.metrics())
    for (const results::LineFormat& format : metric.formats)
      if (holds(format.regex) || holds(format.after) || holds(format.since) || holds(format.unless))
        return true;
  return std::ranges::any_of(rules.causes(), [&](const results::Cause& cause) {
    return std::ranges::any_of(cause.patterns, holds);
  });
}

}  // namespace

std::vector<std::string> secret_texts(const Experiment& experiment) {
  std::set<std::string> texts;
  add_secrets_of(experiment.env, texts);
  for (const Role& role : experiment.roles) add_secrets_of(role.env, texts);
  return {texts.begin(), texts.end()};
}

std::vector<std::string> secrets_in_log_of(const remote::ProcessSpec& process,
                                           std::vector<std::string> secrets,
                                           const results::LogRules& rules) {
  Environment env;
  for (const auto& [name, value] : process.env) env[name].text = value;
  std::set<std::string> texts(secrets.begin(), secrets.end());
  add_secrets_of(env, texts);
  std::erase_if(texts, [&](const std::string& text) { return is_looked_for(text, rules); });
  secrets.assign(texts.begin(), texts.end());
  return secrets;
}

std::string StreamMask::feed(std::string_view bytes) {
  if (secrets_.empty()) return std::string(bytes);
  const std::string text = std::exchange(held_, {}).append(bytes);
  std::string masked = std::exchange(held_masked_, {}).append(bytes);
  std::size_t ready = text.size();
  for (const std::string& secret : secrets_) {
    for (auto at = text.find(secret); at != std::string::npos; at = text.find(secret, at + 1))
      masked.replace(at, secret.size(), secret.size(), '*');
    for (auto at = text.size() - std::min(text.size(), secret.size() - 1); at < ready; ++at)
      if (secret.starts_with(std::string_view(text).substr(at))) ready = at;
  }
  held_ = text.substr(ready);
  held_masked_ = masked.substr(ready);
  masked.resize(ready);
  return masked;
}

std::string StreamMask::finish() {
  held_.clear();
  return std::exchange(held_masked_, {});
}

}  // namespace sweep
