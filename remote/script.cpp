#include "remote/script.h"

#include <fmt/format.h>

#include "remote/embedded.h"
#include "remote/shell.h"
#include "remote/text.h"

namespace remote {

std::string ScriptResult::complaint() const {
  const auto lines = split(trimmed(err), '\n');
  return lines.empty() ? fmt::format("exit status {}", status) : trimmed(lines.back());
}

// The marker parts the script's output from a login banner. Input waits for it too, since a shell
// that is still reading its script would swallow it.
ScriptRun::ScriptRun(Connection& connection, Script script)
    : script_(std::move(script)),
      channel_(connection.exec("exec sh")),
      marker_(random_hex(32) + "\n"),
      unsent_(fmt::format("{{ echo {}{}\nexit; }}\n", marker_, script_.text)) {}

bool ScriptRun::send() {
  if (unsent_.empty() && running_ && !input_closed_) {
    if (script_.input != nullptr) unsent_ = script_.input->read_at(input_offset_);
    input_offset_ += unsent_.size();
    if (unsent_.empty()) {
      channel_->close_input();
      input_closed_ = true;
    }
  }
  const auto count = unsent_.empty() ? 0 : channel_->write(unsent_);
  unsent_.erase(0, count);
  return count > 0;
}

bool ScriptRun::receive() {
  const auto before = result_.out.size() + result_.err.size();
  channel_->read(result_.out, result_.err);
  const bool arrived = result_.out.size() + result_.err.size() > before;
  if (const auto at = running_ ? std::string::npos : result_.out.find(marker_);
      at != std::string::npos) {
    result_.out.erase(0, at + marker_.size());
    running_ = true;
  }
  if (running_ && script_.output != nullptr) {
    script_.output->append(result_.out);
    result_.out.clear();
  }
  return arrived;
}

std::optional<ScriptResult> ScriptRun::pump() {
  const auto now = std::chrono::steady_clock::now();
  if (receive()) last_traffic_ = now;
  while (send()) last_traffic_ = now;
  if (const auto status = channel_->exit_status()) {
    result_.status = *status;
    if (running_) return std::move(result_);
    result_.err.insert(0, result_.out + "\n");
    throw ConnectionError(
        fmt::format("the login does not start `sh` ({}); check the account", result_.complaint()));
  }
  if (now - last_traffic_ > script_.silence_limit) {
    throw ConnectionError(fmt::format("no answer for {} s", script_.silence_limit.count()));
  }
  return std::nullopt;
}

ScriptResult run_script(Connection& connection, Script script) {
  ScriptRun run(connection, std::move(script));
  while (true) {
    if (auto result = run.pump()) return std::move(*result);
    connection.wait(-1, std::chrono::seconds(1));
  }
}

std::string embedded_script(std::string_view path,
                            std::initializer_list<std::pair<const char*, std::string>> inputs) {
  std::string text;
  for (const auto& [name, value] : inputs) text += fmt::format("{}={}\n", name, quote(value));
  return text.append(embedded_files().at(path));
}

}  // namespace remote
