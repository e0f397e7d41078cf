#include "results/metrics/lines/ending.h"

#include <re2/re2.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "results/metrics/lines/line_reader.h"
#include "results/metrics/lines/nccl_message.h"
#include "results/text.h"

namespace results {
namespace {

constexpr std::size_t excerpt_lines = 20;
// How many lines an error's message, or a script around the program, may add.
constexpr std::size_t lines_after_error = 10;
// Other ranks may print for a moment before their launcher ends them.
constexpr std::size_t lines_before_footer = 60;

class LineTest {
 public:
  explicit LineTest(const std::string& pattern) : regex_(pattern, RE2::Latin1) {}

  const std::string& pattern() const { return regex_.pattern(); }

  template <typename... Parts>
  bool operator()(std::string_view line, Parts*... parts) const {
    return RE2::PartialMatch(line, regex_, parts...);
  }

 private:
  RE2 regex_;
};

struct EndingTests {
  LineTest announces_ignored{
      "Exception ignored |Exception in thread |Error in atexit|--- Logging error ---"};
  LineTest ignored_frame{R"(", line \d+, in (?:_run_finalizers|__del__)\b)"};
  LineTest launcher_frame{R"(File ".*(?:accelerate/commands|deepspeed/launcher|horovod/runner)/)"};
  LineTest frame{R"(File ".*", line \d+)"};
  LineTest chains{
      "During handling of the above exception|The above exception was the direct cause"};
  LineTest exception{
      R"((?:^|[\s:\]>|])((?:\w+\.)*(?:[A-Z_]\w*)?(?:Error|Exception|Interrupt)(?::\s.*|:?\s*$)))"};
  LineTest mere_word{
      R"(^(?:Error\b|Interrupt\b|Exception\s*$|\w+: *[-+]?[\d.]+(?:e[-+]?\d+)?(?:[\s,%]|$)))"};
  LineTest source_code{R"(\b(?:raise|except|class) )"};
  LineTest any_exception_name{R"(^((?:\w+\.)*[A-Z]\w*(?::.*|$)))"};
  LineTest crash{
      R"((terminate called after throwing.*|Fatal Python error: .*|Check failed: .*|\bFATAL[:\]] .*)"
      R"(|Test (?:NCCL|CUDA) failure.*|thread 'main'.* panicked at.*|\bpanic: .*|Caught signal \d+.*)"
      R"(|(?:^|: \d+ |: +|\] )(?:Killed|Aborted|Segmentation fault|Bus error|Illegal instruction))"
      R"((?: \(core dumped\))?(?:\s*$|  .*)))"};
  LineTest mistake{
      R"(^(?:\w+\.)*(?:FileNotFound|Value|Key|Type|Attribute|Assertion|Import|ModuleNotFound|Name)"
      R"(|Index|NotImplemented|Syntax|ZeroDivision|Permission|HTTP|Connection)Error\b)"};
  LineTest interruption{R"(^(?:\w+\.)*(?:SignalException|KeyboardInterrupt)\b)"};
  LineTest may_be_effect{
      "(?i)cuda|cudnn|cublas|gpu|nccl|gloo|device|worker|process|engine|signal|exit|died|connect|"
      "socket|timed? ?out|memory|loss|nan|unknown|internal|resource|launch|bind|server|librar"};
  LineTest peer_failure{
      "Connection (?:closed|reset)|DistNetworkError|DistBackendError|communicator was "
      "aborted|BrokenPipeError"};
  LineTest launcher_report{
      R"(failed \(exitcode: |ChildFailedError:|ProcessExitedException: |exits with return code = )"
      R"(|(?:mpirun|mpiexec|prterun|Horovod) (?:noticed that process|detected that one or more|has exited due))"
      R"(|Primary job +terminated normally|MPI_ABORT was invoked|BAD TERMINATION OF ONE)"
      R"(|srun: error: .*: (?:Exited with exit code [1-9]|Aborted|Segmentation|Bus error|Out Of Memory))"};
  LineTest footer{
      R"(Sending process \d+ closing signal|Killing subprocess \d+|srun: Terminating )"};
  LineTest finished{"after training is done|Training completed"};
  LineTest rule{R"([-=]{20,}\s*$)"};
  LineTest noise{
      R"(frame #\d+|Exception raised from|(?i:warn)|\[W\d* |NCCL INFO|wandb: |^\s+@ +0x|\[ *\d+\] /)"};
  LineTest going_on{
      R"((?i)\bignoring\b|(?:is|was|be|[(,;]) ?ignored\b|\bcontinuing|\bretrying|will retry|\bcaught[;,)]|\(caught)"
      R"(|fall(?:ing|s)? ?back|\bskipping\b|to recover|training (?:is )?(?:completed?|finished)|non-?fatal)"};
  // One pass over a whole tail, which spares most logs the tests of each line.
  LineTest any_error{"(?m)Traceback|" + exception.pattern() + "|" + crash.pattern() + "|" +
                     launcher_report.pattern() + "|" + footer.pattern()};
};

const EndingTests& ending_tests() {
  static const EndingTests tests;
  return tests;
}

// There are hundreds of them, which would push the program's own last lines out of an excerpt.
bool is_only_nccl_message(std::string_view line) {
  const std::string_view before = before_nccl_message(line);
  return before.size() < line.size() && before.find(' ') == std::string_view::npos;
}

class EndingReader {
 public:
  EndingReader(std::string_view tail, std::uint64_t start, std::uint64_t last_value_end)
      : last_value_end_(last_value_end), may_have_error_(tests_.any_error(tail)) {
    for (std::size_t from = 0; from < tail.size();) {
      const std::size_t to = std::min(tail.find('\n', from), tail.size());
      const std::string_view text = tail.substr(from, to - from);
      if (!is_blank_line(text) && !is_only_nccl_message(text))
        lines_.push_back({text, start + from, start + to});
      from = to + 1;
    }
    // A progress bar can fill the tail with thousands, and no error stands so far from the end.
    constexpr std::ptrdiff_t max_lines = 2000;
    lines_.erase(lines_.begin(), lines_.end() - std::min(std::ssize(lines_), max_lines));
    footer_ = lines_.size();
  }

  LogEnding read() {
    for (std::size_t index = 0; may_have_error_ && index < lines_.size(); ++index) read_line(index);
    const Fault* last = final_fault();
    if (last != nullptr) ending_.error = error_of(*last);
    take_excerpt(last != nullptr && ending_.error->is_near_end ? last : nullptr);
    return std::move(ending_);
  }

 private:
  struct Line {
    std::string_view text;
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    bool is_noise = false;  // neither the program's own output nor a sign that it went on
  };

  struct Fault {
    std::size_t first_line = 0;
    std::size_t line = 0;
    std::string message;
    std::string_view prefix;  // of its traceback's lines
    bool is_raised = false;
    bool is_ignored = false;
    bool is_launchers = false;
    bool is_chained = false;
  };

  LogEnding::Span span_of(std::size_t first, std::size_t last) const {
    return {lines_[first].from, lines_[last].to};
  }

  void read_line(std::size_t index) {
    Line& line = lines_[index];
    const std::size_t heading = line.text.find("Traceback (most recent call last)");
    std::string message;
    line.is_noise = true;
    ending_.says_it_finished |= line.from > last_value_end_ && tests_.finished(line.text);
    if (tests_.announces_ignored(line.text)) {
      ++announced_;
    } else if (tests_.chains(line.text)) {
      chains_ = true;
    } else if (heading != std::string_view::npos) {
      open_traceback(index, line.text.substr(0, heading));
    } else if (tests_.launcher_report(line.text) || tests_.footer(line.text)) {
      const bool ends_traceback = !open_.empty() && tests_.exception(line.text);
      begin_footer(ends_traceback ? open_.back().first_line : index, index);
      if (ends_traceback) open_.pop_back();
    } else if (tests_.frame(line.text)) {
      if (open_.empty()) return;
      open_.back().is_ignored |= tests_.ignored_frame(line.text);
      open_.back().is_launchers |= tests_.launcher_frame(line.text);
    } else if (names_exception(line.text, message)) {
      close_traceback(index, std::move(message));
    } else if (tests_.crash(line.text, &message) && !tests_.noise(line.text)) {
      // A script may kill a helper of its own.
      const bool is_raised = message.find("Killed") == std::string::npos;
      faults_.push_back({.first_line = index,
                         .line = index,
                         .message = std::move(message),
                         .is_raised = is_raised});
    } else {
      line.is_noise = !open_.empty() || tests_.noise(line.text) ||
                      (index > 0 && tests_.frame(lines_[index - 1].text));
    }
  }

  bool names_exception(std::string_view line, std::string& message) const {
    if (tests_.exception(line, &message))
      return !tests_.source_code(line.substr(0, line.size() - message.size()));
    return !open_.empty() && line.starts_with(open_.back().prefix) &&
           tests_.any_exception_name(line.substr(open_.back().prefix.size()), &message);
  }

  void open_traceback(std::size_t index, std::string_view prefix) {
    Fault fault{.first_line = index, .prefix = prefix, .is_raised = true};
    if (std::exchange(chains_, false) && !faults_.empty()) {
      fault.first_line = faults_.back().first_line;
      fault.is_ignored = faults_.back().is_ignored;
      fault.is_chained = true;
    } else if (announced_ > 0) {
      --announced_;
      fault.is_ignored = true;
    }
    open_.push_back(fault);
  }

  void close_traceback(std::size_t index, std::string message) {
    Fault fault{.first_line = index};
    if (open_.empty()) {
      // Without a traceback it may as well be a line of the program's own log.
      const std::string_view text = lines_[index].text;
      if (tests_.mere_word(message) || tests_.noise(text) || tests_.going_on(text)) return;
      fault.is_ignored = !faults_.empty() && faults_.back().is_ignored;
    } else {
      fault = open_.front();
      open_.pop_front();
      (fault.is_ignored ? ending_.ignored : ending_.tracebacks)
          .push_back(span_of(fault.first_line, index));
    }
    fault.line = index;
    fault.message = std::move(message);
    if (fault.is_launchers && fault.message.find("CalledProcessError") != std::string::npos)
      return begin_footer(fault.first_line, index);
    if (lines_[index].to < last_value_end_) ending_.survived.push_back(fault.message);
    faults_.push_back(std::move(fault));
  }

  void begin_footer(std::size_t first, std::size_t index) {
    if (lines_[index].to < last_value_end_) return;  // the launcher has started the job again
    while (first > 0 && tests_.rule(lines_[first - 1].text)) --first;
    footer_ = std::min(footer_, first);
    if (ending_.launcher_report.empty() && !tests_.footer(lines_[index].text))
      ending_.launcher_report = printable(shortened_line(lines_[index].text));
  }

  // Nothing where the program got over it.
  std::optional<std::size_t> lines_after(const Fault& fault) const {
    if (fault.is_ignored) return {};
    if (ending_.launcher_report.empty() && lines_[fault.line].to < last_value_end_) return {};
    std::size_t count = 0;
    for (std::size_t index = fault.line + 1; index < footer_; ++index) {
      if (lines_[index].is_noise) continue;
      if (++count <= lines_after_error && tests_.going_on(lines_[index].text)) return {};
    }
    return count;
  }

  bool is_near_end(std::size_t lines_after) const {
    return lines_after <=
           (ending_.launcher_report.empty() ? lines_after_error : lines_before_footer);
  }

  LogEnding::Error error_of(const Fault& fault) const {
    using Kind = LogEnding::Error::Kind;
    const std::string& message = fault.message;
    Kind kind = fault.is_raised ? Kind::raised : Kind::mentioned;
    if (message.starts_with("BrokenPipeError")) kind = Kind::broken_pipe;
    if (tests_.interruption(message)) kind = Kind::stopped;
    const bool stands_alone = kind == Kind::raised && message.find(": ") != std::string::npos &&
                              fault.first_line < fault.line && !tests_.may_be_effect(message);
    const std::size_t after = lines_after(fault).value_or(0);
    return {printable(shortened_line(lines_[fault.line].text)),
            message,
            span_of(fault.first_line, fault.line),
            kind,
            (stands_alone || tests_.mistake(message)) && !fault.is_chained,
            after,
            is_near_end(after)};
  }

  // The last one, unless it only tells of another's end or repeats one within the footer.
  const Fault* final_fault() const {
    const Fault* best = nullptr;
    int best_weight = 0;
    constexpr std::size_t max_faults = 64;
    for (std::size_t i = faults_.size() - std::min(faults_.size(), max_faults); i < faults_.size();
         ++i) {
      const Fault& fault = faults_[i];
      const auto after = lines_after(fault);
      if (!after) continue;
      const bool is_effect =
          tests_.peer_failure(fault.message) || tests_.interruption(fault.message);
      const int weight = (is_near_end(*after) ? 8 : 0) + (is_effect ? 0 : 4) +
                         (fault.line < footer_ ? 2 : 0) + (fault.is_raised ? 1 : 0);
      if (weight < best_weight) continue;
      best = &fault;
      best_weight = weight;
    }
    return best;
  }

  void take_excerpt(const Fault* fault) {
    std::size_t end = footer_;
    if (fault != nullptr) {
      // A message may go on for some lines, but a terminal shows few, and the error must be one.
      constexpr std::size_t lines_of_message = 4;
      end = fault->line + 1;
      while (end < std::min(footer_, fault->line + lines_of_message) && !lines_[end].is_noise)
        ++end;
    }
    for (std::size_t index = end - std::min(end, excerpt_lines); index < end; ++index)
      ending_.excerpt.push_back(printable(shortened_line(lines_[index].text)));
    if (fault == nullptr && !ending_.launcher_report.empty())
      ending_.excerpt.push_back(ending_.launcher_report);
  }

  const EndingTests& tests_ = ending_tests();
  std::uint64_t last_value_end_;
  bool may_have_error_;
  std::vector<Line> lines_;
  std::size_t footer_ = 0;  // its first line
  std::deque<Fault> open_;  // tracebacks that have not come to their exception
  std::vector<Fault> faults_;
  int announced_ = 0;  // tracebacks that will be ignored; ranks mix their lines
  bool chains_ = false;
  LogEnding ending_;
};

}  // namespace

LogEnding ending_of(std::string_view tail, std::uint64_t start, std::uint64_t last_value_end) {
  return EndingReader(tail, start, last_value_end).read();
}

bool tells_of_going_on(std::string_view line) { return ending_tests().going_on(line); }

}  // namespace results
