#include "remote/kubernetes/kubectl.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <chrono>
#include <utility>

#include "remote/last_moment.h"
#include "remote/local/local_connection.h"
#include "remote/local/relayed_connection.h"
#include "remote/script.h"
#include "remote/shell.h"
#include "remote/text.h"

namespace remote {
namespace {

// Its log lines, such as "E0131 17:05:09 ...", only repeat what the last lines say.
std::string complaint_of_kubectl(int status, const std::string& errors) {
  if (status == 127) return "kubectl is not in the PATH";
  auto lines = split(errors, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return line.starts_with("Warning:") || line.find(".go:") < line.find("] ");
  });
  if (lines.empty()) return ScriptResult{.status = status, .err = errors}.complaint();
  auto text = one_line(fmt::to_string(fmt::join(lines, " ")));
  for (const std::string_view noise : {R"(error when creating "STDIN": )", "error: "}) {
    if (const auto at = text.find(noise); at != std::string::npos) text.erase(at, noise.size());
  }
  return text;
}

}  // namespace

Kubectl::Words Kubectl::command(const Words& words) const {
  Words all{"kubectl"};
  if (!context.empty()) all.push_back("--context=" + context);
  if (!space.empty()) all.push_back("--namespace=" + space);
  all.insert(all.end(), words.begin(), words.end());
  return all;
}

ProgramOutput Kubectl::run(const Words& words, std::string_view input,
                           const std::stop_token& stop) const {
  constexpr std::chrono::seconds longest_call(60);
  const auto deadline = std::chrono::steady_clock::now() + longest_call;
  const auto local = connect_locally();
  const auto channel = local->exec("exec " + quote_all(command(words)));
  ProgramOutput output;
  while (true) {
    if (!input.empty()) input.remove_prefix(channel->write(input));
    if (input.empty()) channel->close_input();
    channel->read(output.out, output.err);
    if (const auto status = channel->exit_status()) {
      output.status = *status;
      return output;
    }
    if (stop.stop_requested()) throw ConnectionError("kubectl was stopped");
    if (std::chrono::steady_clock::now() > deadline) {
      // A login plugin may be waiting for the user.
      const auto said = output.err.empty() ? "" : ", and said: " + one_line(output.err);
      throw ConnectionError(
          fmt::format("kubectl got no answer in {} s{}", longest_call.count(), said));
    }
    throw_after_last_moment();
    local->wait(-1, last_moment_check_interval);
  }
}

std::string Kubectl::ask(const Words& words, std::string_view input,
                         const std::stop_token& stop) const {
  auto output = run(words, input, stop);
  throw_if_kubectl_failed(output);
  return std::move(output.out);
}

void throw_if_kubectl_failed(const ProgramOutput& output) {
  if (output.status == 0) return;
  const auto text = complaint_of_kubectl(output.status, output.err);
  if (mentions_any(text, {"(Forbidden)", "(Invalid)", "(NotFound)", "(AlreadyExists)",
                          "(BadRequest)", "is invalid", "is forbidden", "denied the request"})) {
    throw KubeRefusal(text);
  }
  throw ConnectionError(text);
}

std::string Kubectl::follow(const Words& words, const std::function<void(std::string_view)>& take,
                            const std::stop_token& stop) const {
  auto call = command(words);
  call.insert(call.begin(), "until_input_ends");
  const auto [woken, waker] = make_pipe();
  const std::stop_callback on_stop(
      stop, [fd = waker.get()] { [[maybe_unused]] const auto count = ::write(fd, "x", 1); });
  const auto local = connect_locally();
  const auto channel = local->exec(script_call("kubernetes/client.sh", call));
  std::string out;
  std::string err;
  while (!stop.stop_requested()) {
    channel->read(out, err);
    std::size_t start = 0;
    for (auto end = out.find('\n'); end != std::string::npos; end = out.find('\n', start)) {
      take(std::string_view(out).substr(start, end - start));
      start = end + 1;
    }
    out.erase(0, start);
    take("");
    if (const auto status = channel->exit_status())
      return *status == 0 ? "" : complaint_of_kubectl(*status, err);
    local->wait(woken.get(), std::chrono::seconds(1));
  }
  return "";
}

std::unique_ptr<Connection> Kubectl::connect(const std::string& pod, const std::string& container,
                                             std::function<void(bool)> check) const {
  const auto relay = compact_script("kubernetes/client.sh") + R"(relay "$@")";
  const auto complaint = [](const ScriptResult& result) {
    return "kubectl exec failed: " + result.complaint();
  };
  return connect_through({command({"exec", "--stdin", "--container=" + container, pod, "--", "sh",
                                   "-c", relay, "sweep"}),
                          "kubectl exec", complaint, std::move(check)});
}

}  // namespace remote
