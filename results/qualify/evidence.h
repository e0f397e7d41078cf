#pragma once

#include <string>

#include "results/qualify/diagnosis.h"

namespace results {

// The figures behind a suspicion, and what sets its hosts apart, as one line.
std::string evidence_for(const Diagnosis& diagnosis, const Suspicion& suspicion);

// What went wrong in the last of the runs that failed, and which trial has the logs.
std::string last_failure_in(const TeamRuns& runs);

// All of a host's runs in pairs, but for those with a partner or over a link that is confirmed bad.
TeamRuns runs_with_good_partners(const Diagnosis& diagnosis, std::size_t host);

}  // namespace results
