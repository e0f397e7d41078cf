#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <map>

#include "results/cause_names.h"
#include "results/text.h"
#include "sweep/driver/node_supply.h"

namespace sweep {
namespace {

using AllocationNews = AllocationEvent::Kind;

class NodesPerTrial : public NodeSupply {
 public:
  using NodeSupply::NodeSupply;

  void begin() override {
    runner_.decide_on_sharing();
    const auto& run = context_.recorder.run();
    for (const auto* attempt : open_attempts(run)) {
      const auto& trial = *run.find_trial(attempt->trial_id);
      auto request = new_request(trial);
      for (const auto& earlier : run.node_requests()) {
        if (earlier.trial_id == trial.id) request.token = earlier.token;
      }
      bookings_.push_back({request.ticket, trial, true, runner_.now()});
      context_.allocator.reclaim(request, *attempt);
    }
  }

  void start_trials() override {
    for (auto& booking : bookings_) {
      if (booking.step == Step::vacant) hand_on_nodes(booking);
      if (booking.step != Step::queue || booking.is_reclaimed) continue;
      if (runner_.skip_if_pruned(booking.trial)) release(booking);
    }
    forget_finished();
    const int most = context_.allocator.terms().most_at_once;
    while (std::ssize(bookings_) < most && !schedule_.waiting().empty()) {
      const auto trial = schedule_.take();
      if (runner_.skip_if_pruned(trial)) continue;
      const auto request = new_request(trial);
      bookings_.push_back({request.ticket, trial, false, runner_.now()});
      context_.recorder.append(results::NodesRequested{request.token, trial.id});
      context_.allocator.request(request);
    }
    if (bookings_.empty()) runner_.add_trials_due(false);
  }

  void handle(const AllocationEvent& event) override {
    const auto found = std::ranges::find(bookings_, event.ticket, &Booking::ticket);
    if (found == bookings_.end() && event.ticket != 0) return;
    if (event.kind == AllocationNews::note) return runner_.observer().note(event.text);
    if (event.kind == AllocationNews::warning) return runner_.observer().warn(event.text);
    if (found == bookings_.end()) return;
    auto& booking = *found;
    if (booking.step != Step::queue) {
      if (event.kind == AllocationNews::ended) runner_.lose_nodes(all_nodes(booking), event.text);
    } else if (event.kind == AllocationNews::queued) {
      if (booking.queue_news.empty()) {
        runner_.observer().note(
            fmt::format("queued  {}: {}", results::describe(booking.trial.parameters), event.text));
      }
      booking.queue_news = event.text;
    } else if (event.kind == AllocationNews::granted) {
      booking.grant = {context_.allocator.join(booking.ticket, context_.fleet), event.allocation,
                       event.queued_seconds};
      use_granted_nodes(booking);
    } else {
      release(booking);
      fail(booking, event);
    }
    if (!fatal_error_.empty()) withdraw();
    forget_finished();
  }

  void advance() override {
    for (auto& booking : bookings_) {
      if (!booking.attempt || !booking.attempt->is_done()) continue;
      if (booking.step == Step::setup) {
        after_setup(booking);
      } else if (booking.step == Step::trial) {
        if (!booking.attempt->job() && !is_withdrawn_) {
          fail(booking, {.kind = AllocationNews::ended,
                         .text = fmt::format("a node of job {} was lost before its trial began",
                                             booking.grant.allocation)});
        }
        if (may_keep_nodes(booking)) {
          booking.step = Step::vacant;
          booking.attempt.reset();
        } else {
          tear_down(booking);
        }
      } else if (booking.step == Step::shrinking) {
        release_surplus(booking);
      } else {
        release(booking);
      }
    }
    if (!fatal_error_.empty()) withdraw();
    forget_finished();
  }

  void withdraw() override {
    is_withdrawn_ = true;
    for (auto& booking : bookings_) {
      if (booking.step == Step::vacant) tear_down(booking);
      if (booking.step != Step::queue || booking.is_reclaimed) continue;
      release(booking);
      schedule_.put_back(booking.trial);
    }
    forget_finished();
  }

  void give_up() override {
    for (auto& booking : bookings_) {
      if (booking.step == Step::queue) release(booking);
    }
    forget_finished();
  }

  bool is_busy() const override { return !bookings_.empty(); }

  void describe(Progress& progress) const override {
    const auto first = std::ranges::find(bookings_, Step::queue, &Booking::step);
    if (first == bookings_.end()) return;
    const auto count = std::ranges::count(bookings_, Step::queue, &Booking::step);
    if (!progress.activity.empty()) {
      progress.activity += fmt::format(", {} queued", count);
      return;
    }
    progress.activity =
        fmt::format("{}: {}", results::describe(first->trial.parameters),
                    first->queue_news.empty() ? "getting nodes" : first->queue_news);
    if (count > 1) progress.activity += fmt::format(", and {} more", count - 1);
    progress.seconds = runner_.now() - first->since;
  }

 private:
  enum class Step { queue, setup, trial, vacant, shrinking, teardown, over };

  // One trial's request, and how far the trial has come with it.
  struct Booking {
    int ticket = 0;
    results::Trial trial;
    bool is_reclaimed = false;
    double since = 0;
    Step step = Step::queue;
    std::string queue_news;
    Grant grant;
    std::vector<std::size_t> surplus;  // rented nodes that go once their teardown is done
    std::shared_ptr<LiveAttempt> attempt;
  };

  NodeRequest new_request(const results::Trial& trial) {
    const auto& run = context_.recorder.run();
    return {++last_ticket_,
            fmt::format("{}-{}", run.start().run_id, run.node_requests().size() + 1), trial};
  }

  void use_granted_nodes(Booking& booking) {
    if (booking.is_reclaimed) {
      booking.step = Step::trial;
      booking.attempt = runner_.attach(booking.trial, booking.grant.nodes);
      return;
    }
    booking.step = Step::setup;
    booking.attempt = runner_.start_hooks(Hook::setup, all_nodes(booking));
    if (!booking.attempt) after_setup(booking);
  }

  bool may_keep_nodes(const Booking& booking) const {
    const auto& fleet = context_.fleet;
    const auto is_sound = [&](std::size_t node) {
      return fleet.health[node] == Health::healthy && !fleet.link_is_down[node];
    };
    const auto& end = booking.attempt->end();
    return context_.allocator.terms().keeps_nodes && !is_withdrawn_ && end &&
           end->status != results::Status::lost &&
           std::ranges::all_of(all_nodes(booking), is_sound);
  }

  // A trial may overtake others of its round, but none of an earlier one, so repeats stay spread
  // out.
  void hand_on_nodes(Booking& booking) {
    constexpr std::size_t most_overtaken = 64;
    const auto& waiting = schedule_.waiting();
    for (std::size_t position = 0; position < std::min(waiting.size(), most_overtaken);) {
      if (waiting[position].repeat > waiting[0].repeat) break;
      if (!context_.allocator.can_serve(booking.ticket, waiting[position])) {
        ++position;
        continue;
      }
      booking.trial = schedule_.take(position);
      if (runner_.skip_if_pruned(booking.trial)) continue;
      booking.grant.queued_seconds = 0;
      booking.is_reclaimed = false;
      return shrink(booking);
    }
    tear_down(booking);
  }

  // The largest trials come first, so no later one needs the nodes that this one leaves over.
  void shrink(Booking& booking) {
    booking.surplus = all_nodes(booking);
    booking.grant.nodes.resize(booking.trial.num_nodes);
    for (const auto node : all_nodes(booking)) std::erase(booking.surplus, node);
    if (booking.surplus.empty()) return use_granted_nodes(booking);
    runner_.drop_kept_services(booking.surplus);
    booking.step = Step::shrinking;
    booking.attempt = runner_.start_hooks(Hook::teardown, booking.surplus);
    if (!booking.attempt) release_surplus(booking);
  }

  void release_surplus(Booking& booking) {
    for (const auto node : booking.surplus) {
      context_.fleet.is_reachable[node] = false;
      context_.allocator.release_node(booking.ticket, node);
    }
    use_granted_nodes(booking);
  }

  // The trial's nodes, and those that its roles have to themselves.
  std::vector<std::size_t> all_nodes(const Booking& booking) const {
    if (booking.grant.nodes.empty()) return {};
    return nodes_involved(context_.experiment, booking.grant.nodes, context_.fleet.nodes);
  }

  void after_setup(Booking& booking) {
    const auto end = booking.attempt ? booking.attempt->end() : std::nullopt;
    if (is_withdrawn_) {
      schedule_.put_back(booking.trial);
    } else if (end && end->failure) {
      fail(booking, {.kind = lost_contact(*end) ? AllocationNews::ended : AllocationNews::unusable,
                     .text = describe_failed_setup(*end->failure)});
    } else {
      booking.step = Step::trial;
      booking.attempt = runner_.start_trial(booking.trial, booking.grant);
      return;
    }
    tear_down(booking);
  }

  void tear_down(Booking& booking) {
    runner_.drop_kept_services(all_nodes(booking));
    booking.step = Step::teardown;
    booking.attempt = runner_.start_hooks(Hook::teardown, all_nodes(booking));
    if (!booking.attempt) release(booking);
  }

  void release(Booking& booking) {
    for (const auto node : all_nodes(booking)) context_.fleet.is_reachable[node] = false;
    context_.allocator.release(booking.ticket);
    booking.step = Step::over;
  }

  // The trial did not get to run in this allocation.
  void fail(Booking& booking, const AllocationEvent& event) {
    const auto& trial = booking.trial;
    if (booking.is_reclaimed) {
      runner_.abandon(trial, event.text);
    } else if (event.kind == AllocationNews::unavailable) {
      runner_.skip(trial, results::causes::no_capacity, {event.text});
    } else if (event.kind != AllocationNews::ended && context_.recorder.run().attempts().empty()) {
      if (fatal_error_.empty()) fatal_error_ = event.text;
      schedule_.put_back(trial);
    } else if (event.kind == AllocationNews::rejected) {
      runner_.skip(trial, "rejected", {event.text});
    } else if (failures_[trial.id]++ < context_.experiment.retries) {
      runner_.observer().warn(event.text);
      runner_.observer().note("asking for other nodes for " + results::describe(trial.parameters));
      schedule_.put_back(trial);
    } else {
      runner_.skip(trial, event.kind == AllocationNews::ended ? event.cause : "unusable_nodes",
                   {event.text});
    }
  }

  void forget_finished() {
    bookings_.remove_if([](const Booking& booking) { return booking.step == Step::over; });
  }

  std::list<Booking> bookings_;
  std::map<std::string, int> failures_;  // by trial
  int last_ticket_ = 0;
  bool is_withdrawn_ = false;
};

}  // namespace

std::unique_ptr<NodeSupply> nodes_per_trial(Runner& runner) {
  return std::make_unique<NodesPerTrial>(runner);
}

}  // namespace sweep
