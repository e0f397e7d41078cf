#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "remote/connection.h"
#include "remote/local/child.h"

namespace remote {

// The API server has refused a request, and asking again would not help.
class KubeRefusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Runs the user's kubectl, so that their contexts, proxies and login plugins work as ever. Each
// call throws ConnectionError once it is stopped, or has taken a minute.
struct Kubectl {
  using Words = std::vector<std::string>;

  ProgramOutput run(const Words& words, std::string_view input = {},
                    const std::stop_token& stop = {}) const;
  // Returns the output of a command that has to succeed. Throws KubeRefusal, or ConnectionError
  // for a failure that may pass.
  std::string ask(const Words& words, std::string_view input = {},
                  const std::stop_token& stop = {}) const;
  // Runs a command that prints until it ends or is stopped, and returns its complaint. `take` gets
  // each line, and an empty one about once a second.
  std::string follow(const Words& words, const std::function<void(std::string_view)>& take,
                     const std::stop_token& stop) const;
  // Each channel is a `kubectl exec`. `check` is as that of a Relay.
  std::unique_ptr<Connection> connect(const std::string& pod, const std::string& container,
                                      std::function<void(bool)> check) const;

  Words command(const Words& words) const;

  std::string context;  // empty: kubectl's own, for both
  std::string space;    // the namespace
};

// Throws as Kubectl::ask does.
void throw_if_kubectl_failed(const ProgramOutput& output);

}  // namespace remote
