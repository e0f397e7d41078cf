#pragma once

#include <string>
#include <vector>

#include "results/analysis/summary.h"

// A summary in words. The texts hold the user's, so they still need escaping.
namespace results {

// What was found, in two or three sentences.
std::vector<std::string> findings(const Summary& summary);

// The doubts on its results, each with the points that it is about. With `of_whole_run`, only those
// that no trial's own end has told.
std::vector<std::string> doubts_in_words(const Summary& summary, bool of_whole_run = false);

// Why efficiency is absent, or is not against a curve's smallest size.
std::vector<std::string> notes_on_scaling(const Summary& summary);
// One line on the numbers that are not as their programs printed them, if there are any.
std::vector<std::string> corrections_in_words(const Summary& summary);

// What a reader must know to trust the figures: the doubts first, then those notes, outliers,
// other warnings and damage.
std::vector<std::string> caveats(const Summary& summary);

// The same for one point, in a few words: "1 of 3 gpu_oom", "1 outlier".
std::vector<std::string> remarks_on(const Summary& summary, const Point& point);

// Its trials' warnings, why those that ended well have no number, and its baselines' doubts.
std::vector<std::string> warnings_on(const Summary& summary, const Point& point);

// Whether any point has an efficiency against another.
bool shows_efficiency(const Summary& summary);

// What speed-up and efficiency are measured against; empty where no point has any but its own.
std::string describe_baseline(const Summary& summary);

// The largest point with an efficiency against a smaller one, and among equals the best; or null.
// Points in doubt are passed over.
const Point* widest_point(const Summary& summary);
// Its work per second over that of the smaller one.
double gain_of(const Summary& summary, const Point& widest);

}  // namespace results
