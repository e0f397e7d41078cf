#include "sweep/session/line_buffer.h"

namespace sweep {

void LineBuffer::feed(std::string_view bytes, const Take& take) {
  constexpr std::size_t longest = 1 << 20;
  for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    take(partial_.append(bytes.substr(0, end)));
    partial_.clear();
    bytes.remove_prefix(end + 1);
  }
  if (partial_.append(bytes).size() > longest) flush(take);
}

void LineBuffer::flush(const Take& take) {
  if (!partial_.empty()) take(partial_);
  partial_.clear();
}

}  // namespace sweep
