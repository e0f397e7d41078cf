#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace sweep {

// Turns pieces of a stream into lines for display. A very long line comes in parts.
class LineBuffer {
 public:
  using Take = std::function<void(std::string_view line)>;

  void feed(std::string_view bytes, const Take& take);
  // Hands over a last line that has no line end.
  void flush(const Take& take);

 private:
  std::string partial_;
};

}  // namespace sweep
