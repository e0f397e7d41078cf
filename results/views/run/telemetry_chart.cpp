#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "results/analysis/lists.h"
#include "results/store/stored_experiment.h"
#include "results/telemetry/sample_file.h"
#include "results/text.h"
#include "results/views/run/run_view.h"

namespace results {
namespace {

constexpr std::size_t most_sample_panels = 12;
constexpr std::size_t most_sample_lines = 16;
constexpr double sample_row_height = 70;
constexpr double sample_panel_top = 42;

struct SampleRow {
  std::string_view title;
  std::string_view figure;
  double least_top = 0;
};
constexpr auto sample_rows = std::to_array<SampleRow>({{"GPU busy (%)", "gpu_utilization", 100},
                                                       {"GPU power (W)", "gpu_power_w"},
                                                       {"GPU clock (MHz)", "gpu_clock_mhz"},
                                                       {"GPU memory (MiB)", "gpu_memory_mib"},
                                                       {"CPU busy (%)", "cpu_utilization", 100},
                                                       {"received (MB/s)", "net_rx_mb_s", 1},
                                                       {"sent (MB/s)", "net_tx_mb_s", 1},
                                                       {"RDMA received (MB/s)", "ib_rx_mb_s", 1},
                                                       {"RDMA sent (MB/s)", "ib_tx_mb_s", 1}});

// Its times are on the driver's clock.
struct SampleLine {
  RateSeries points;
  std::string_view stroke;
};

SampleLine line_of_samples(const StoredSeries& stored, std::string_view stroke) {
  SampleSeries series = stored.series;
  series.thin_to(128);
  SampleLine line{.stroke = stroke};
  for (const auto& [from, to, mean] : series.items())
    line.points.emplace_back(stored.origin + (from + to) / 2, mean);
  return line;
}

// Returns the lowest, the mean and the highest value at each of some moments.
std::vector<SampleLine> envelope_of(const std::vector<const StoredSeries*>& all, TimeSpan span) {
  constexpr int moments = 128;
  std::vector<SampleLine> lines{{{}, "#a9c2ec"}, {{}, "#a9c2ec"}, {{}, colour::series(0)}};
  for (int i = 0; i < moments; ++i) {
    const double time = span.from + (span.to - span.from) * (i + 0.5) / moments;
    std::vector<double> values;
    double sum = 0;
    for (const StoredSeries* stored : all) {
      const auto& items = stored->series.items();
      const double age = time - stored->origin;
      const auto item = std::ranges::lower_bound(items, age, {}, &SampleSeries::Item::to);
      if (item == items.end() || age < items.front().from) continue;
      values.push_back(item->mean);
      sum += item->mean;
    }
    if (values.empty()) continue;
    lines[0].points.emplace_back(time, std::ranges::min(values));
    lines[1].points.emplace_back(time, std::ranges::max(values));
    lines[2].points.emplace_back(time, sum / static_cast<double>(values.size()));
  }
  return lines;
}

// One trial's rate, and below it a row for each figure that was sampled.
class SamplePanel {
 public:
  SamplePanel(const Summary& summary, const TrialResult& trial)
      : trial_(trial),
        end_(*trial.attempt->end),
        samples_(stored_samples(RunFolder(summary.folder), *trial.attempt)),
        hosts_(hosts_of(trial.attempt->start)),
        span_{trial.attempt->start.time, trial.attempt->start.time + 0.1} {
    for (const auto& [time, rate] : end_.rates) widen_to(time);
    for (const StoredSeries& stored : samples_) {
      widen_to(stored.origin);
      widen_to(stored.origin + stored.series.items().back().to);
    }
    const MetricInfo steps = step_metric_of(summary.start());
    if (!end_.rates.empty()) {
      rows_.push_back(
          {steps.lower_is_better ? metric_title(steps) : "rate", {{end_.rates, colour::ink}}});
    }
    for (const SampleRow& row : sample_rows) add_row(row);
  }

  Svg draw(double width) const {
    const double bottom = sample_panel_top + sample_row_height * static_cast<double>(rows_.size());
    Svg svg(width, bottom + 36);
    svg.text(
        0, 14,
        fmt::format("{}, repeat {}", describe(trial_.trial->parameters), trial_.trial->repeat),
        {.fill = colour::ink, .weight = 500, .most_columns = static_cast<std::size_t>(width / 7)});
    draw_legend(svg);
    const Scale x{0, span_.to - span_.from, 44, width - 26};
    if (const auto& steps = end_.telemetry_span) {
      const double left = x(steps->from - span_.from);
      svg.box(left, sample_panel_top, x(steps->to - span_.from) - left, bottom - sample_panel_top,
              "#f0f4fb", "The means cover this time.");
    }
    svg.time_grid(x, width > half_chart ? 8 : 4, sample_panel_top, bottom);
    double top = sample_panel_top;
    for (const DrawnRow& row : rows_) {
      draw_row(svg, row, x, top);
      top += sample_row_height;
    }
    return svg;
  }

 private:
  struct DrawnRow {
    std::string title;
    std::vector<SampleLine> lines;
    double least_top = 0;
  };

  void widen_to(double time) { span_ = {std::min(span_.from, time), std::max(span_.to, time)}; }
  bool has_colours() const { return hosts_.size() <= 4; }

  bool has_symptom(const StoredSeries& stored) const {
    if (trial_.status != Status::ok) return false;
    return std::ranges::any_of(end_.symptoms, [&](const Symptom& symptom) {
      return symptom.host == stored.host && symptom.device == stored.device;
    });
  }

  void add_row(const SampleRow& kind) {
    const auto all =
        pointers_to(samples_, [&](const auto& stored) { return stored.figure == kind.figure; });
    if (all.empty()) return;
    DrawnRow row{std::string(kind.title), {}, kind.least_top};
    if (all.size() > most_sample_lines) {
      row.title += fmt::format(": lowest, mean and highest of {}", all.size());
      row.lines = envelope_of(all, span_);
    } else {
      for (const StoredSeries* stored : all) {
        const std::size_t host = std::ranges::find(hosts_, stored->host) - hosts_.begin();
        if (!has_symptom(*stored))
          row.lines.push_back(line_of_samples(*stored, colour::series(has_colours() ? host : 0)));
      }
    }
    for (const StoredSeries* stored : all)
      if (has_symptom(*stored)) row.lines.push_back(line_of_samples(*stored, colour::failure));
    rows_.push_back(std::move(row));
  }

  void draw_legend(Svg& svg) const {
    if (!has_colours()) return svg.text(0, 31, count_of(hosts_.size(), "host"), {.size = 11});
    const double width = std::min((svg.width() - 20) / static_cast<double>(hosts_.size()), 130.0);
    for (std::size_t i = 0; i < hosts_.size(); ++i) {
      const double left = width * static_cast<double>(i);
      svg.dot(left + 4, 27, 3.5, colour::series(i), hosts_[i]);
      svg.text(left + 12, 31, hosts_[i],
               {.size = 11, .most_columns = static_cast<std::size_t>((width - 14) / 6.5)});
    }
  }

  void draw_row(Svg& svg, const DrawnRow& row, const Scale& x, double top) const {
    double highest = row.least_top;
    for (const SampleLine& line : row.lines)
      for (const auto& [time, value] : line.points) highest = std::max(highest, value);
    const Scale y = Scale::covering(0, highest, 2, top + sample_row_height, top + 22);
    svg.value_grid(y, 2, x.from, x.to);
    svg.text(x.from + 4, top + 16, row.title,
             {.size = 11, .most_columns = static_cast<std::size_t>((x.to - x.from) / 5.5)});
    for (SampleLine line : row.lines) {
      for (auto& point : line.points) point = {x(point.first - span_.from), y(point.second)};
      svg.path(line.points, line.stroke,
               line.stroke == colour::failure ? R"(stroke-width="2.2")" : R"(stroke-width="1.3")");
      if (line.points.size() == 1)
        svg.dot(line.points[0].first, line.points[0].second, 2, line.stroke);
    }
  }

  const TrialResult& trial_;
  const AttemptEnd& end_;
  std::vector<StoredSeries> samples_;
  std::vector<std::string> hosts_;
  TimeSpan span_;
  std::vector<DrawnRow> rows_;
};

int interest_in_samples(const TrialResult& trial) {
  if (trial.status != Status::ok) return 0;
  return trial.attempt->end->symptoms.empty() ? 1 : 2;
}

// Returns one trial of each point that has samples.
std::vector<const TrialResult*> sampled_trials(const Summary& summary) {
  std::vector<const TrialResult*> trials;
  for (const Point& point : summary.points) {
    const TrialResult* best = nullptr;
    for (const std::size_t index : point.trials) {
      const TrialResult& trial = summary.trials[index];
      if (best != nullptr && interest_in_samples(trial) <= interest_in_samples(*best)) continue;
      if (trial.attempt->end && !trial.attempt->end->telemetry.empty() &&
          has_stored_samples(RunFolder(summary.folder), *trial.attempt))
        best = &trial;
    }
    if (best != nullptr) trials.push_back(best);
  }
  return trials;
}

}  // namespace

std::optional<Chart> telemetry_chart(const Summary& summary) {
  std::vector<const TrialResult*> trials = sampled_trials(summary);
  if (trials.empty()) return std::nullopt;
  std::string caption =
      "A line per GPU, port or host; red if a finding names it. The means cover the shaded steps.";
  if (trials.size() > most_sample_panels) {
    caption += fmt::format(" {} of {} points; the trace report has all.", most_sample_panels,
                           trials.size());
    std::ranges::stable_sort(trials, std::greater(), [](const TrialResult* trial) {
      return std::pair(interest_in_samples(*trial), trial->trial->total_gpus());
    });
    trials.resize(most_sample_panels);
    std::ranges::sort(trials, {}, &TrialResult::point);
  }
  const std::size_t across = trials.size() == 4 ? 2 : std::min<std::size_t>(trials.size(), 3);
  const double width = wide_chart / static_cast<double>(across);
  Svg panels(0, 0);
  double top = 0;
  double bottom = 0;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (i % across == 0) top = bottom;
    const Svg panel = SamplePanel(summary, *trials[i]).draw(width);
    panels.place(width * static_cast<double>(i % across), top, panel);
    bottom = std::max(bottom, top + panel.height());
  }
  Svg svg(wide_chart, bottom);
  svg.place(0, 0, panels);
  return Chart{"Telemetry over time", caption, svg};
}

}  // namespace results
