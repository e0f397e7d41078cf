#include "sweep/session/stream_mask.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

#include "results/secrets.h"

namespace sweep {
namespace {

void add_secrets_of(const Environment& env, std::set<std::string>& texts) {
  for (const auto& [name, setting] : env) {
    const char* passed = setting.from_env.empty() ? nullptr : std::getenv(setting.from_env.c_str());
    const std::string given = passed == nullptr ? setting.text : passed;
    for (const std::string& value : {given, setting.prepend, setting.append}) {
      const bool is_named = results::is_secret_setting(name, value) ||
                            results::is_secret_setting(setting.from_env, value);
      if (!is_named && passed == nullptr) continue;
      const auto pieces = results::pieces_hidden_in_logs(value, is_named);
      texts.insert(pieces.begin(), pieces.end());
    }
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
  for (const Environment* env : experiment.environments()) add_secrets_of(*env, texts);
  return {texts.begin(), texts.end()};
}

std::vector<std::string> secrets_in_log_of(const remote::ProcessSpec& process,
                                           const std::vector<std::string>& secrets,
                                           const results::LogRules& rules) {
  Environment env;
  for (const auto& [name, value] : process.env) env[name].text = value;
  for (const auto& [name, extension] : process.extensions) {
    env[name].prepend = extension.prepend;
    env[name].append = extension.append;
  }
  std::set<std::string> texts(secrets.begin(), secrets.end());
  add_secrets_of(env, texts);
  std::erase_if(texts, [&](const std::string& text) { return is_looked_for(text, rules); });
  return {texts.begin(), texts.end()};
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
