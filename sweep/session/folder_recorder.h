#pragma once

#include <map>

#include "results/store/run_folder.h"
#include "results/store/run_writer.h"
#include "sweep/driver/interfaces/observer.h"
#include "sweep/driver/interfaces/recorder.h"
#include "sweep/plan/placement.h"
#include "sweep/session/process_log.h"

namespace sweep {

// The Recorder of a real run, which keeps the journal and the logs in the run folder.
class FolderRecorder : public Recorder {
 public:
  FolderRecorder(results::RunWriter& writer, const Experiment& experiment,
                 const std::vector<Node>& nodes, EventQueue& events, Observer& observer,
                 bool verbose);

  const results::Run& run() const override { return writer_.run(); }
  void append(const results::TrialsAdded& record) override { writer_.append(record); }
  void append(const results::NodesRequested& record) override { writer_.append(record); }
  void append(const results::AttemptStart& record) override { writer_.append(record); }
  void append(const results::AttemptEnd& record) override;
  std::shared_ptr<remote::Output> open_output(const results::AttemptStart& attempt,
                                              const JobPlan& plan, std::size_t process) override;
  bool has_settled(const results::AttemptStart& attempt, const JobPlan& plan,
                   const results::Trial& trial) override;
  bool has_written_profiles(const results::AttemptStart& attempt) override;
  LogDigest read_logs(const results::AttemptStart& attempt, const JobPlan& plan,
                      const results::Trial& trial) override;
  std::optional<LogDigest::Process> read_log_up_to(
      const results::AttemptStart& attempt, std::size_t process,
      const std::array<std::uint64_t, 2>& sizes) override;
  void measure_timed(const results::AttemptStart& attempt, const results::Trial& trial,
                     results::AttemptEnd& end) override;
  bool is_to_be_skipped(const results::AttemptStart& attempt) override;
  void read_profiles(const results::AttemptStart& attempt, results::AttemptEnd& end) override;
  std::filesystem::path collected_folder(const results::AttemptStart& attempt) const override;
  int unused_number(const std::string& name) const override;

 private:
  std::string why_not_stopped(const results::Trial& trial,
                              const results::Measurement& estimate) const;

  results::RunWriter& writer_;
  const std::vector<Node>& nodes_;
  EventQueue& events_;
  Observer& observer_;
  bool verbose_;
  std::shared_ptr<const results::LogRules> rules_;
  std::map<std::string, std::shared_ptr<ProcessLog>> open_logs_;
  std::vector<std::string> secrets_;
  Profile profile_;
  std::optional<Steady> steady_;  // absent also where no trial could be stopped
  std::string why_not_stopped_;   // of the attempt whose logs were read last
  bool has_told_why_ = false;
};

}  // namespace sweep
