#include "sweep/cli/suggest.h"
#include "sweep/loader/keys/values.h"

namespace sweep {
namespace {

// A container's working directory and the upload go away with the run.
void check_lasting_folder(const Yaml& folder, const Experiment& experiment, bool works_in_upload) {
  const std::string& path = folder.text();
  if (path.empty() || path.starts_with('/') || path.starts_with("{{")) return;
  if (experiment.has_image() || works_in_upload || path.starts_with('~')) {
    folder.fail("checkpoint copies would be lost in " + in_quotes(path) +
                "; give an absolute path on the host");
  }
}

void read_checkpoints(const Yaml& map, Loading& loading) {
  map.allow_keys({"train_dir", "backup_dir", "interval"});
  auto& checkpoints = loading.experiment.checkpoints;
  if (const auto folder = setting(map, "train_dir")) checkpoints.train_dir = folder->text();
  if (const auto interval = setting(map, "interval")) checkpoints.interval = interval->duration();
  const auto folder = setting(map, "backup_dir");
  if (!folder || folder->text().empty()) return;
  checkpoints.backup_dir = folder->text();
  if (checkpoints.backup_dir.find("{{") != std::string::npos) {
    folder->fail("this folder takes no placeholders; each trial gets its own inside it");
  }
  if (checkpoints.train_dir.empty()) {
    folder->fail(
        "there are no checkpoints to copy; name their folder with -i (--input-path, or "
        "`train_dir`)");
  }
  if (!loading.experiment.can.shell) {
    folder->fail(loading.experiment.backend +
                 " has no shell on its hosts to make the copies; remove this");
  }
}

Yaml write_checkpoints(const Experiment& experiment) {
  const auto& checkpoints = experiment.checkpoints;
  SavedMap map;
  map.text("train_dir", checkpoints.train_dir).text("backup_dir", checkpoints.backup_dir);
  if (checkpoints.interval != Checkpoints().interval)
    map.add("interval", saved_time(checkpoints.interval));
  return map.yaml();
}

void checkpoints_from_flags(FlagSettings& flags) {
  std::vector<Yaml::Entry> entries;
  for (const auto& [flag, key] : {std::pair{"input-path", "train_dir"},
                                  {"output-path", "backup_dir"},
                                  {"time-interval", "interval"}}) {
    if (const auto given = flags.values(flag); !given.empty())
      entries.emplace_back(key, given.back());
  }
  if (entries.empty()) return;
  flags.settings.emplace_back("checkpoints", Yaml::map(entries, entries[0].value.origin()));
}

void check_checkpoints(const Yaml& node, Loading& loading) {
  const auto& experiment = loading.experiment;
  if (!experiment.checkpoints.backup_dir.empty()) {
    check_lasting_folder(node.require("backup_dir"), experiment, !experiment.upload.empty());
    check_lasting_folder(node.require("train_dir"), experiment, false);
  }
  const auto& folder = experiment.checkpoints.train_dir;
  if (!experiment.packs() || folder.empty() || folder.find("{{trial_id") != std::string::npos ||
      folder.find("{{trial_dir") != std::string::npos) {
    return;
  }
  loading.warnings.emplace_back(
      "with pack, trials that run at once share the checkpoint folder if the hosts do; put "
      "{{trial_id}} into its path");
}

}  // namespace

Key checkpoints_key() {
  using enum Flag::Takes;
  return {
      .name = "checkpoints",
      .help =
          "A map of up to three values. `train_dir` is the value of `{{train_dir}}`, which "
          "the launcher `tf-ps` appends to the command. If `backup_dir` is given, that folder "
          "is copied there every `interval`, by default 900 seconds.",
      .flags = {{"input-path", 'i', value, "DIR",
                 "the checkpoint folder; tf-ps appends --train_dir=DIR"},
                {"output-path", 'p', value, "DIR", "with -i: keep copies of the checkpoints here"},
                {"time-interval", 't', value, "TIME",
                 "with -p: between copies (default: 900 seconds)"}},
      .value = {{"checkpoints"}, read_checkpoints, write_checkpoints},
      .bearing = Bearing::benchmark,
      .merge = merge_by_name,
      .from_flags = checkpoints_from_flags,
      .check = check_checkpoints};
}

}  // namespace sweep
