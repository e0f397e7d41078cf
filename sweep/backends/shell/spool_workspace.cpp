#include "sweep/backends/shell/spool_workspace.h"

#include <fmt/format.h>

#include "remote/keeper/shell_keeper.h"
#include "remote/runtime/pod.h"
#include "remote/script.h"
#include "remote/shell.h"
#include "remote/telemetry/sampler.h"
#include "remote/upload/mirrors.h"

namespace sweep {
namespace {

class SpoolWorkspace : public Workspace, public HelperCommands {
 public:
  SpoolWorkspace(remote::Spool spool, const Node& node, const Experiment& experiment)
      : spool_(std::move(spool)),
        fingerprint_(node.upload),
        mirror_(experiment.upload.empty() ? "" : remote::mirror_name(experiment.upload, node.name)),
        has_setup_(!experiment.hooks.setup.empty()) {}

  std::string trial_folder(const remote::ProcessSpec& process) const override {
    return spool_.trial_folder(process);
  }
  std::string upload_folder(const remote::ProcessSpec& process) const override {
    return spool_.upload_folder(process);
  }
  std::string container_name(const remote::ProcessSpec& process) const override {
    return spool_.container_name(process);
  }

  std::string copy_upload() const override {
    return remote::keeper_command(
        spool_.path, fmt::format("keeper_copy_upload {} {}{}", remote::mirror_folder(mirror_),
                                 remote::quote(fingerprint_), has_setup_ ? " before_setup" : ""));
  }
  std::string ready_lane(const std::string& lane, const std::string& group,
                         int most) const override {
    return remote::keeper_command(
        spool_.path, remote::quote_all({"keeper_ready_lane", lane, group, std::to_string(most)}));
  }
  std::string mark_ready() const override {
    const auto first =
        mirror_.empty() ? "" : remote::keeper_command(spool_.path, "keeper_note_work");
    return remote::embedded_script("workspace/ready.sh", {{"action", "mark"},
                                                          {"ready", spool_.ready_file()},
                                                          {"fingerprint", fingerprint_},
                                                          {"first", first}});
  }
  std::string back_up(const std::string& from, const std::string& to,
                      std::optional<Seconds> interval) const override {
    const auto seconds = interval ? fmt::format("{:g}", interval->count()) : "";
    return remote::embedded_script("backup.sh",
                                   {{"from", from}, {"to", to}, {"interval", seconds}});
  }
  std::string await_http(const std::vector<std::string>& urls) const override {
    std::vector<std::string> words{"await_http"};
    words.insert(words.end(), urls.begin(), urls.end());
    return remote::script_call("await_service.sh", words);
  }
  std::string await_success(const std::string& command) const override {
    return remote::script_call("await_service.sh", {"await", "run_check", command});
  }
  std::string sample_telemetry(const std::set<int>& gpus) const override {
    return remote::sampler_command(gpus);
  }

 private:
  remote::Spool spool_;
  std::string fingerprint_;
  std::string mirror_;  // empty without an upload
  bool has_setup_;
};

}  // namespace

Node with_spool(Node node, const remote::Spool& spool, const Experiment& experiment) {
  const auto workspace = std::make_shared<SpoolWorkspace>(spool, node, experiment);
  node.workspace = workspace;
  node.helpers = workspace;
  return node;
}

Node with_supposed_spool(const Node& node, const Experiment& experiment) {
  const bool is_in_pod = experiment.can.nodes_are_containers;
  const auto path = fmt::format("{}/{}", is_in_pod ? remote::pod_folder : "/tmp",
                                remote::Spool::name_for("RUN", node.name));
  return with_spool(node, {.path = path, .is_in_pod = is_in_pod}, experiment);
}

bool is_still_set_up(ShellHost& host) {
  const auto script = remote::embedded_script(
      "workspace/ready.sh",
      {{"action", "check"}, {"ready", host.spool.ready_file()}, {"fingerprint", host.node.upload}});
  return remote::run_script(*host.connection, {script}).status == 0;
}

}  // namespace sweep
