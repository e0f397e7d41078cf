#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "results/record.h"

namespace results {

// Arithmetic and conditions over parameters: `batch_size * total_gpus`,
// `model == 'vgg16' && batch_size > 128`. Every failure is a std::runtime_error that gives the
// cause. Threads may share one.
class Expression {
 public:
  explicit Expression(std::string_view text);

  // The parameters it reads, each once, in order of appearance.
  const std::vector<std::string>& names() const;
  // A number or a text, without a name. A value that is only passed on keeps its spelling; a
  // computed whole number has no fraction and no exponent.
  // The parameters named in `by_spelling` equal only what is spelt as they are, as does a text in
  // quotes: 2.1 is then not 2.10.
  Parameter evaluate(const Parameters& parameters,
                     const std::vector<std::string>& by_spelling = {}) const;
  bool holds(const Parameters& parameters, const std::vector<std::string>& by_spelling = {}) const;

 private:
  struct Compiled;
  std::shared_ptr<Compiled> compiled_;
};

}  // namespace results
