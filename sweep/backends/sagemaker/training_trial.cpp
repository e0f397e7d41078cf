#include "sweep/backends/sagemaker/training_trial.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "remote/clock.h"
#include "remote/last_moment.h"
#include "sweep/backends/sagemaker/job_ending.h"
#include "sweep/backends/sagemaker/settings.h"
#include "sweep/cli/errors.h"

namespace sweep {
namespace {

using remote::AwsError;
using remote::driver_time;
using TrainingNews = AllocationEvent::Kind;

// All in seconds.
constexpr double time_to_become_known = 60;  // for a new job, to DescribeTrainingJob
constexpr double time_to_end_by_itself = 30;
constexpr double time_for_late_lines = 90;    // where a result depends on them
constexpr double time_for_last_lines = 10;    // where none does
constexpr double time_to_wait_for_stop = 45;  // SageMaker may take minutes, and needs no watching

// Each call costs a second of CPU, so what has lasted long is asked about less often.
double training_poll_interval(double since) {
  return std::clamp((driver_time() - since) / 10, 1.0, 10.0);
}

}  // namespace

bool is_run_signalled() { return remote::is_last_moment_within(std::chrono::hours(1)); }

TrainingTrial::TrainingTrial(Run& run, NodeRequest request, std::vector<std::string> names,
                             bool is_reclaimed)
    : run_(run),
      request_(std::move(request)),
      names_(std::move(names)),
      aws_(sagemaker_aws(run.experiment)),
      began_(driver_time()),
      is_reclaimed_(is_reclaimed),
      thread_([this] { work(); }) {}

TrainingTrial::~TrainingTrial() { finish(); }

std::string TrainingTrial::finish() {
  release();
  if (thread_.joinable()) thread_.join();
  return leftover_;
}

void TrainingTrial::follow(const PlannedProcess& process, std::shared_ptr<remote::Output> output,
                           bool is_attached) {
  const std::lock_guard lock(mutex_);
  if (followed_.empty()) is_woken_ = true;
  followed_.try_emplace(process.spec.name,
                        Followed{process.node, process.spec.key(), std::move(output), is_attached});
  if (has_read_log_ || end_of_rest_) pass_on_news();
  wake_.notify_all();
}

void TrainingTrial::stop() {
  const std::lock_guard lock(mutex_);
  if (stop_wanted_at_) return;
  stop_wanted_at_ = driver_time();
  is_woken_ = true;
  if (is_run_signalled()) call_.request_stop();
  if (has_read_log_ || end_of_rest_) pass_on_news();
  wake_.notify_all();
}

void TrainingTrial::release() {
  const std::lock_guard lock(mutex_);
  is_released_ = true;
  followed_.clear();
  call_.request_stop();
  wake_.notify_all();
}

std::string TrainingTrial::name() const {
  const std::lock_guard lock(mutex_);
  return name_;
}

std::optional<AllocationEnd> TrainingTrial::why_ended() const {
  const std::lock_guard lock(mutex_);
  return why_ended_;
}

bool TrainingTrial::pause(double seconds) {
  std::unique_lock lock(mutex_);
  wake_.wait_for(lock, Seconds(seconds), [&] { return is_released_ || is_woken_; });
  is_woken_ = false;
  return !is_released_ && !remote::is_after_last_moment();
}

// The loops here try again, since they have more to watch than one call.
remote::AwsCallOptions TrainingTrial::one_try() {
  const std::lock_guard lock(mutex_);
  if (!is_released_) call_ = {};
  return {.stop = call_.get_token(), .retry_for = {}};
}

void TrainingTrial::post(TrainingNews kind, const std::string& text) {
  run_.events.post(AllocationEvent{request_.ticket, kind, text});
}

void TrainingTrial::work() {
  try {
    if (obtain_job()) {
      run_.events.post(AllocationEvent{request_.ticket, TrainingNews::granted, "", name(),
                                       driver_time() - began_});
      follow_job();
    }
  } catch (const UsageError& error) {
    post(TrainingNews::rejected, error.what());
  } catch (const std::exception& error) {
    post(TrainingNews::ended, fmt::format("job {} cannot be followed: {}", name(), error.what()));
  }
  end_job();
  is_over_ = true;
}

bool TrainingTrial::obtain_job() {
  for (const auto& candidate : names_) {
    const auto request = training_request(run_.experiment, trial(), run_.id, candidate);
    {
      const std::lock_guard lock(mutex_);
      name_ = candidate;
      log_.emplace(request.script.processes, request.script.hosts);
    }
    may_exist_ = is_known_to_exist_ = is_reclaimed_;
    if (is_reclaimed_) return true;
    job_.reset();
    bool existed = false;
    if (!create_job(request, existed)) return false;
    const bool may_pass_over = existed && &candidate != &names_.back();
    if (await_training(may_pass_over)) return true;
    if (!may_pass_over || !job_ || job_->is_in_progress()) return false;
  }
  return false;
}

// The name is the client token: a request that is sent twice finds the job of the first.
bool TrainingTrial::create_job(const TrainingRequest& request, bool& existed) {
  const auto instances = describe_instances(run_.experiment, trial());
  bool is_staged = false;
  for (double wait = 1;; wait = std::min(wait * 2, 30.0)) {
    try {
      if (!is_staged) run_.staging.provide(request, one_try().stop);
      is_staged = true;
      if (!pause(0)) return false;
      const double sent_at = driver_time();
      // It is never cut short, which would leave in doubt whether there is a job to stop.
      aws_.call("sagemaker", "create-training-job", request.json, {.retry_for = {}});
      created_at_ = sent_at;
      break;
    } catch (const AwsError& error) {
      may_exist_ |= is_staged && error.may_have_happened;
      existed = error.code == "ResourceInUse" ||
                std::string_view(error.what()).find("already exists") != std::string_view::npos;
      if (existed) break;
      if (error.kind == AwsError::Kind::stopped) return false;
      if (waits_for_training_quota(error, run_.jobs_made > 0)) {
        post(TrainingNews::queued, fmt::format("other jobs use up the quota for {}", instances));
      } else if (error.may_pass()) {
        note_contact(&error);
      } else {
        post(TrainingNews::rejected,
             is_staged ? describe_training_refusal(error, instances)
                       : fmt::format("the job's files cannot be put into S3: {}", error.what()));
        return false;
      }
    }
    if (!pause(wait)) return false;
  }
  note_contact(nullptr);
  may_exist_ = is_known_to_exist_ = true;
  ++run_.jobs_made;
  if (!existed) post(TrainingNews::queued, fmt::format("job {}, {}", name(), instances));
  return true;
}

bool TrainingTrial::await_training(bool may_pass_over) {
  bool has_told = false;
  for (; pause(0); pause(training_poll_interval(began_) * (1 + std::min(failures_, 3)))) {
    describe_job();
    if (!job_) {
      if (!missing_since_ || driver_time() < *missing_since_ + time_to_become_known) continue;
      post(TrainingNews::ended, end_during_training(name(), job_).text);
      return false;
    }
    const bool was_stopped = job_->status.starts_with("Stop") && !job_->ran_out_of_time;
    if (may_pass_over && (was_stopped || (job_->has_ended() && !job_->has_trained))) return false;
    if (may_pass_over && !std::exchange(has_told, true))
      post(TrainingNews::note, fmt::format("re-attaching to job {}", name()));
    if (job_->has_trained || job_->ran_out_of_time) return true;
    if (job_->has_ended()) {
      auto end = end_before_training(*job_);
      end.ticket = request_.ticket;
      run_.events.post(end);
      return false;
    }
    post(TrainingNews::queued,
         fmt::format("job {}: {}", name(), job_->message.empty() ? job_->phase : job_->message));
  }
  return false;
}

void TrainingTrial::describe_job() {
  try {
    job_ = remote::describe_training_job(aws_, name(), one_try());
    missing_since_ = job_ ? std::nullopt : std::optional(missing_since_.value_or(driver_time()));
    ended_at_ =
        job_ && job_->has_ended() ? std::optional(ended_at_.value_or(driver_time())) : std::nullopt;
    note_contact(nullptr);
  } catch (const AwsError& error) {
    note_contact(&error);
  }
}

// While AWS cannot be asked, the link counts as down, so that the silence is no stall.
void TrainingTrial::note_contact(const AwsError* error) {
  if (error != nullptr && error->kind == AwsError::Kind::stopped) return;
  failures_ = error == nullptr ? 0 : failures_ + 1;
  const bool is_common = error != nullptr && (error->kind == AwsError::Kind::throttled ||
                                              error->kind == AwsError::Kind::unreachable);
  const bool is_down = error != nullptr && (failures_ >= 3 || !is_common);
  if (is_down == has_warned_ || (error != nullptr && !is_down)) return;
  has_warned_ = is_down;
  const std::lock_guard lock(mutex_);
  if (!followed_.empty()) {
    const auto node = followed_.begin()->second.node;
    link_node_ = link_node_.value_or(node);
    run_.events.post(is_down ? HostEvent{*link_node_, remote::LinkDown{error->what()}}
                             : HostEvent{*link_node_, remote::LinkUp{}});
  } else if (is_down) {
    post(TrainingNews::warning,
         fmt::format("{}; the run goes on once that is over", error->what()));
  }
}

void TrainingTrial::follow_job() {
  const double granted_at = last_line_at_ = driver_time();
  double described_at = granted_at;
  // The first pause ends when the driver follows a process.
  for (double wait = 10; pause(wait);
       wait = training_poll_interval(granted_at) * (1 + std::min(failures_, 3))) {
    if (is_run_signalled()) stop();
    stop_job_if_due();
    if (!job_ && !stopped_at_) describe_job();
    const bool has_new_lines = read_log();
    if (has_new_lines) last_line_at_ = driver_time();
    conclude_if_due();
    if (end_of_rest_) return;
    // A job that prints is alive, and most jobs end without this call.
    const double quiet = 3 * training_poll_interval(granted_at);
    const bool is_due = driver_time() > described_at + (has_new_lines ? 10 * quiet : quiet);
    if (ended_at_ || failures_ > 0 || stopped_at_ || (!is_due && !log_->is_complete())) continue;
    if (log_->has_work_succeeded() && log_->is_complete()) continue;
    describe_job();
    described_at = driver_time();
    conclude_if_due();
    if (end_of_rest_) return;
  }
}

bool TrainingTrial::read_log() {
  bool has_new_lines = false;
  try {
    const auto take = [&](const remote::LogEvent& event) {
      const std::lock_guard lock(mutex_);
      has_new_lines |= log_->add(event);
      if (!clock_offset_ && log_->first_time()) {
        // The job began after it was created and before now, whatever the two clocks say.
        const double first = *log_->first_time();
        clock_offset_ = std::clamp(first, created_at_.value_or(0), driver_time()) - first;
      }
      pass_on_output();
    };
    auto options = one_try();
    // After a signal, the last lines must leave time to end the trial and to clear up.
    if (stopped_at_ && is_run_signalled()) {
      if (remote::is_last_moment_within(std::chrono::seconds(6))) return false;
      options.time_limit = std::chrono::seconds(2);
    } else if (is_run_signalled() && is_stop_wanted()) {
      return false;
    }
    remote::read_training_log(aws_, name(), log_->read_from(ended_at_ || stopped_at_), take,
                              options);
    note_contact(nullptr);
  } catch (const AwsError& error) {
    if (!is_run_signalled()) note_contact(&error);
    return has_new_lines;
  }
  const std::lock_guard lock(mutex_);
  // A job that has ended without a driver must not look as if it had run until now.
  has_read_log_ = has_read_log_ || !is_reclaimed_ || (job_ && job_->is_in_progress());
  if (has_read_log_) pass_on_news();
  return has_new_lines;
}

bool TrainingTrial::is_stop_wanted() const {
  const std::lock_guard lock(mutex_);
  return stop_wanted_at_.has_value();
}

// A job that is left to end by itself is listed as Completed or Failed, and not as Stopped.
void TrainingTrial::stop_job_if_due() {
  {
    const std::lock_guard lock(mutex_);
    if (!stop_wanted_at_ || stopped_at_ || ended_at_) return;
    if (log_->ends_by_itself() && !is_run_signalled() &&
        driver_time() < *stop_wanted_at_ + time_to_end_by_itself)
      return;
  }
  try {
    remote::stop_training_job(aws_, name(), {.retry_for = {}});
    stopped_at_ = driver_time();
  } catch (const AwsError& error) {
    note_contact(&error);
    // Waiting would not help, and end_job() tells the user.
    is_unstoppable_ = !error.may_pass();
  }
}

void TrainingTrial::conclude_if_due() {
  const double now = driver_time();
  const auto has_passed = [&](const std::optional<double>& since, double seconds) {
    return since && now > *since + seconds;
  };
  const std::lock_guard lock(mutex_);
  const bool is_decided = stop_wanted_at_ || log_->has_failure() || log_->has_work_succeeded();
  // Lines that cannot be read for now are not missing.
  const auto is_drained = [&](double seconds) {
    return ended_at_ && failures_ == 0 && now > std::max(*ended_at_, last_line_at_) + seconds;
  };
  const bool has_completed = job_ && job_->status == "Completed";
  const bool is_cut = log_->has_restarted() || (job_ && job_->phase == "Interrupted") ||
                      has_passed(missing_since_, time_to_become_known);
  const bool is_over =
      log_->is_complete() || is_drained(has_completed ? time_for_late_lines : time_for_last_lines);
  if (has_completed && is_drained(time_for_last_lines) && log_->accept_foreign_lines()) {
    end_of_rest_ = remote::Ending::stopped;
  } else if (is_decided) {
    const bool waits_no_more = is_unstoppable_ || has_passed(stopped_at_, time_to_wait_for_stop) ||
                               (is_run_signalled() && (stopped_at_ || ended_at_));
    if (is_over || is_cut || waits_no_more) end_of_rest_ = remote::Ending::stopped;
  } else if (is_cut || (is_over && ended_at_)) {
    // An earlier driver may have stopped it, and then the trial simply runs again.
    const bool was_interrupted =
        is_reclaimed_ && job_ && job_->status == "Stopped" && !job_->ran_out_of_time;
    end_of_rest_ = was_interrupted ? remote::Ending::stopped : remote::Ending::vanished;
    if (!was_interrupted) why_ended_ = end_during_training(name_, job_);
  }
  if (end_of_rest_) pass_on_news();
}

void TrainingTrial::pass_on_output() {
  for (auto& [process, followed] : followed_) {
    const auto index = log_->find(process).value();
    for (const auto stream : {remote::OutputStream::out, remote::OutputStream::err}) {
      auto& state = log_->process(index);
      const auto bytes = std::exchange(state.unread.at(static_cast<std::size_t>(stream)), "");
      if (bytes.empty() || followed.is_gone) continue;
      // The log is read from its start, and an earlier driver has stored some of it.
      auto& offset = followed.offsets.at(static_cast<std::size_t>(stream));
      const auto known = std::min<std::uint64_t>(
          bytes.size(), std::max(followed.output->size(stream), offset) - offset);
      offset += bytes.size();
      if (known < bytes.size())
        followed.output->append(stream, std::string_view(bytes).substr(known));
    }
  }
}

void TrainingTrial::pass_on_news() {
  pass_on_output();
  const double now = driver_time() - clock_offset_.value_or(0);
  // The log may be far ahead of the driver, which takes up a role with `after` only while its
  // service runs. It would otherwise think that role's work undone, and pay for it again.
  const bool may_tell_ends = stop_wanted_at_ || followed_.size() == log_->process_count();
  for (auto& [process, followed] : followed_) {
    const auto& state = log_->process(log_->find(process).value());
    remote::ProcessNews news{.key = followed.key,
                             .started_seconds_ago = now - state.started.value_or(now)};
    // Who has stopped it is known only at the job's end.
    if (state.how == remote::Ending::exited) {
      news.end = {{remote::Ending::exited, state.status, now - state.ended}};
    } else if (end_of_rest_) {
      news.end = {{*end_of_rest_, state.status, state.how ? now - state.ended : 0}};
    }
    const bool has_ended = news.end.has_value();
    if (!may_tell_ends) news.end.reset();
    news.gone = news.end.has_value();
    news.sizes_at_stop = state.sizes_at_stop;
    news.exists = has_ended || state.started;
    const bool is_new = news.gone || (news.exists && !followed.was_announced);
    const bool is_awaited = std::exchange(followed.awaits_answer, false);
    if (followed.is_gone || (!is_new && !is_awaited)) continue;
    followed.was_announced = news.exists;
    followed.is_gone = news.gone;
    run_.events.post(HostEvent{followed.node, news});
  }
}

void TrainingTrial::end_job() {
  if (!may_exist_ || stopped_at_ || ended_at_) return;
  if (log_->ends_by_itself() && !is_run_signalled()) return;
  try {
    // A new job may not be known yet.
    for (int tries = is_known_to_exist_ ? 10 : 2; tries > 0; --tries) {
      if (remote::stop_training_job(aws_, name(), {.retry_for = std::chrono::seconds(20)})) return;
      std::this_thread::sleep_for(std::chrono::seconds(1));
    }
  } catch (const AwsError& error) {
    leftover_ = error.what();
  }
}

}  // namespace sweep
