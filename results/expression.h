#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "results/record.h"

namespace results {

// A formula or a condition over parameters, such as `batch_size * total_gpus` or `model == 'vgg16'
// && batch_size > 128`. It is parsed once, and threads may share it. Every failure is a
// std::runtime_error that gives the cause. A field that one map lacks, such as model.experts, is
// null.
class Expression {
 public:
  explicit Expression(std::string_view text);

  // Returns the names of the parameters that it reads, each once, in order of appearance.
  const std::vector<std::string>& names() const;
  // Tells whether one of its own numbers is written as a fraction, as 0.5, 1e-3 and 1.0 are.
  bool spells_a_fraction() const;
  // Returns a number, a text or null, without a name. A value that is only passed on keeps its
  // spelling, and a computed whole number has no fraction and no exponent. A parameter named in
  // `by_spelling`, like a text in quotes, equals only what is spelt the same: 2.1 is then not 2.10.
  Parameter evaluate(const Parameters& parameters,
                     const std::vector<std::string>& by_spelling = {}) const;
  // A number without a text was not measured. This then throws, unless the rest decides.
  bool holds(const Parameters& parameters, const std::vector<std::string>& by_spelling = {}) const;

 private:
  struct Compiled;
  std::shared_ptr<Compiled> compiled_;
};

}  // namespace results
