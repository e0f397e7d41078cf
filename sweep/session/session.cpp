#include "sweep/session/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "remote/shell.h"
#include "remote/spool.h"
#include "remote/text.h"
#include "results/analysis/cluster_time.h"
#include "results/analysis/run_kind.h"
#include "results/formats/trace_merge.h"
#include "results/report/report.h"
#include "results/store/run_writer.h"
#include "sweep/backends/backends.h"
#include "sweep/cli/errors.h"
#include "sweep/driver/driver.h"
#include "sweep/driver/schedule.h"
#include "sweep/experiment/spellings.h"
#include "sweep/loader/save.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/grid_notes.h"
#include "sweep/session/checkouts.h"
#include "sweep/session/console.h"
#include "sweep/session/continuation.h"
#include "sweep/session/earlier_release.h"
#include "sweep/session/event_queue.h"
#include "sweep/session/folder_recorder.h"
#include "sweep/session/new_axes.h"

namespace sweep {
namespace {

using Mode = SessionOptions::Mode;

class RunSession {
 public:
  RunSession(const Experiment& experiment, const SessionOptions& options, Study& study)
      : experiment_(experiment),
        options_(options),
        study_(study),
        folder_(options.folder),
        resumes_(options.mode != Mode::new_run && folder_.has_journal()),
        console_(options.quiet) {}

  int run() {
    if (options_.mode != Mode::same_grid) check_grid_without_hosts(experiment_);
    // A pre-flight that fails leaves no folder behind.
    if (exists(folder_.root())) writer_.emplace(folder_);
    resumes_ = resumes_ && !writer_->run().start().run_id.empty();
    if (resumes_ && options_.mode == Mode::grown_grid) {
      check_same_benchmark(experiment_, folder_, writer_->run());
    }
    run_id_ = resumes_ ? writer_->run().start().run_id : new_run_id();
    const results::Run no_run;
    const auto& earlier = resumes_ ? writer_->run() : no_run;
    const bool is_tolerant = study_.tolerates_broken_hosts();
    backend_ =
        backend_of(experiment_)
            .start({experiment_, console_, run_id_, options_.share, options_.accept_new_host_keys},
                   is_tolerant);
    Findings findings(resumes_ || is_tolerant);
    const int host_gpus = backend_->prepare(earlier, findings);
    console_.show(findings);
    if (findings.has_errors()) return 2;
    if (resumes_ && options_.mode == Mode::grown_grid) {
      grow_folder(host_gpus, earlier);
    } else {
      open_folder(host_gpus, earlier, nullptr);
    }

    return conclude(drive());
  }

 private:
  void grow_folder(int host_gpus, const results::Run& earlier) {
    const auto stored = load_experiment(folder_.experiment_file());
    const auto widened = kind_of(earlier.start()) == results::RunKind::sweep
                             ? widen_run(stored, earlier, experiment_, host_gpus, console_)
                             : std::nullopt;
    open_folder(host_gpus, widened ? widened->run : earlier, widened ? &widened->stored : &stored);
  }

  // `stored` is the folder's experiment, if --resume goes on with one.
  void open_folder(int host_gpus, const results::Run& earlier, const Experiment* stored) {
    results::RunStart start{.run_id = run_id_,
                            .name = experiment_.name,
                            .version = SWEEP_VERSION,
                            .time = unix_time(),
                            .command_line = options_.command_line,
                            .cpu = experiment_.cpu,
                            .baseline = experiment_.baseline,
                            .experiment = to_yaml(experiment_),
                            .description = experiment_.description,
                            .checkouts = checkouts_of(experiment_),
                            .former_trials = earlier.start().former_trials};
    for (const auto& metric : experiment_.metrics) start.metrics.push_back(metric.info());
    start.hosts = backend_->facts(earlier);
    study_.plan(start, host_gpus, earlier);
    if (options_.mode == Mode::same_grid) {
      check_same_gpu_counts(start.trials, earlier);
      start.trials = writer_->run().start().trials;
      start.command_line = writer_->run().start().command_line;
    } else if (options_.mode == Mode::grown_grid) {
      describe_whole_run(start, stored != nullptr ? keep_rest_of_run(start, experiment_, host_gpus,
                                                                     *stored, earlier)
                                                  : experiment_);
    }

    if (!writer_) writer_.emplace(folder_);
    if (resumes_) {
      for (const auto& text : check_same_conditions(start, earlier)) console_.warn(text);
      if (is_of_another_version(earlier)) read_results_again(experiment_, *writer_, console_);
      if (options_.retry_failed) retry_failed_trials(start, earlier, study_.postponed(), console_);
    } else {
      writer_->set_aside_earlier_run();
    }
    if (options_.mode != Mode::same_grid) writer_->store_experiment(start.experiment);
    for (const auto& text : fractional_values(experiment_, start.trials)) console_.warn(text);
    for (const auto& text : switches_left_out(experiment_, start.trials)) console_.note(text);
    console_.describe_run(start, folder_.root(),
                          experiment_.repeats > 1 || experiment_.more_repeats,
                          experiment_.can.rents_nodes);
    writer_->append(std::move(start));
  }

  // With --resume, the experiment that was given may be only a part of the folder's.
  void describe_whole_run(results::RunStart& start, Experiment whole) {
    for (auto& wanted : whole.baseline) {
      const auto& axis = *std::ranges::find(whole.axes, wanted.name, &Axis::name);
      if (const auto* value = find_value(axis.values, wanted.text)) {
        wanted = *value;
        continue;
      }
      console_.warn(fmt::format(
          "the baseline {} is not among the values of {}; using the fewest GPUs instead",
          wanted.text, wanted.name));
      whole.baseline.clear();
      break;
    }
    start.baseline = whole.baseline;
    const auto searched = std::ranges::find_if(whole.axes, &Axis::is_searched);
    if (searched != whole.axes.end()) start.searched = searched->name;
    start.experiment = to_yaml(whole);
    if (!study_.postponed().empty())
      start.command_line = "sweep " + remote::quote(folder_.experiment_file().string());
  }

  // Returns the exit status of a run that did not come to its end.
  std::optional<int> drive() {
    EventQueue events;
    Fleet fleet;
    FolderRecorder recorder(*writer_, experiment_, fleet.nodes, events, console_, options_.verbose);

    std::optional<int> status;
    try {
      const auto [allocator, executor] = backend_->open(events, *writer_);
      Driver driver(experiment_, study_, fleet, allocator, executor, events, recorder, console_);
      if (const int signal = driver.run()) status = 128 + signal;
      if (!status && driver.has_failed_fast()) status = 1;
      warn_of_open_attempts(!allocator.terms().per_trial);
    } catch (const UsageError& error) {
      console_.error(error.what());
      status = 2;
    } catch (const std::exception& error) {
      console_.error(error.what());
      status = 3;
    }
    Findings leftovers;
    backend_->close(*writer_, leftovers);
    console_.show(leftovers);
    console_.clear_status();
    return status;
  }

  void warn_of_open_attempts(bool hosts_stay) {
    const auto count = open_attempts(writer_->run()).size();
    if (count == 0) return;
    console_.warn(fmt::format(
        "there was no time to see {} to the end and fetch all logs and files; {}",
        count == 1 ? "a trial" : fmt::format("{} trials", count),
        hosts_stay ? "the rest stays on the hosts, where `sweep resume` fetches it"
                   : "the rest is lost with the nodes, and `sweep resume` tries again"));
  }

  int conclude(std::optional<int> status) {
    const auto& run = writer_->run();
    // With a study that tolerates them, what broken hosts left undone is part of the result.
    const bool can_go_on =
        (status || !study_.tolerates_broken_hosts()) && has_trials_left(experiment_, run);
    try {
      status = status.value_or(study_.conclude(folder_, run, console_));
      const auto time = results::time_spent(results::summarize(run), began_, unix_time());
      console_.note(describe(time, console_.waiting_words()));
      results::write_final_report(folder_, run);
      console_.note("report: " + folder_.report_file().string());
      if (results::has_traces_to_merge(run)) {
        console_.note(
            fmt::format("for one timeline of all ranks: sweep report {} -f trace -o timeline.json",
                        folder_word()));
      }
    } catch (const std::exception& error) {
      console_.error(error.what());
      if (status.value_or(0) < 2) status = 3;
    }
    if (can_go_on)
      console_.warn("not all trials have run; go on with: sweep resume " + folder_word());
    return *status;
  }

  std::string folder_word() const { return remote::quote(folder_.root().string()); }

  const Experiment& experiment_;
  const SessionOptions& options_;
  Study& study_;
  results::RunFolder folder_;
  bool resumes_;
  Console console_;
  std::optional<results::RunWriter> writer_;
  std::string run_id_;
  std::unique_ptr<BackendRun> backend_;
  double began_ = unix_time();
};

}  // namespace

std::string new_run_id() { return remote::random_hex(remote::Spool::run_id_length); }

Flag accept_new_host_keys_flag() {
  return {.name = "accept-new-host-keys", .help = "trust and remember hosts not seen before"};
}

Flag share_flag() {
  return {.name = "share", .help = "run although others use the hosts or their GPUs"};
}

std::vector<Flag> session_flags() {
  return {
      {.name = "retry-failed", .help = "on resuming, also run what failed, timed out or stalled"},
      {.name = "fail-fast", .help = "end the run at the first failure, other than out of memory"},
      accept_new_host_keys_flag(),
      share_flag(),
      {.name = "verbose", .help = "stream every process's output"},
      {.name = "quiet", .help = "print no progress"}};
}

SessionOptions session_options(const Arguments& arguments) {
  return {.retry_failed = arguments.has("retry-failed"),
          .verbose = arguments.has("verbose"),
          .quiet = arguments.has("quiet"),
          .share = arguments.has("share"),
          .accept_new_host_keys = arguments.has("accept-new-host-keys")};
}

int run_session(const Experiment& experiment, const SessionOptions& options, Study& study) {
  return RunSession(experiment, options, study).run();
}

}  // namespace sweep
