#pragma once

#include "sweep/loader/keys/key.h"

namespace sweep {

// Throws UsageError for what a training job cannot do, and gives the experiment the GPUs of its
// instance type where it names none. `own` is the value of `sagemaker`.
void fit_to_training_jobs(const Yaml& own, Loading& loading);

}  // namespace sweep
