#include "results/metrics/failure/ending.h"

#include <re2/re2.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "results/metrics/lines/line_reader.h"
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
    return RE2::PartialMatch({line.data(), line.size()}, regex_, parts...);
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
  LineTest mere_word{R"(^(?:Error\b|Interrupt\b|Exception\s*$|\w+: *[-+\d.e%]+\s*$))"};
  LineTest source_code{R"(\b(?:raise|except|class) )"};
  LineTest any_exception_name{R"(^((?:\w+\.)*[A-Z]\w*(?::.*|$)))"};
  LineTest crash{
      R"((terminate called after throwing.*|Fatal Python error: .*|Check failed: .*)"
      R"(|Test (?:NCCL|CUDA) failure.*|thread 'main'.* panicked at.*|\bpanic: .*|Caught signal \d+.*)"
      R"(|(?:^|: \d+ |: +|\] )(?:Killed|Aborted|Segmentation fault|Bus error|Illegal instruction))"
      R"((?: \(core dumped\))?(?:\s*$|  .*)))"};
  LineTest mistake{
      R"(^(?:\w+\.)*(?:FileNotFound|Value|Key|Type|Attribute|Assertion|Import|ModuleNotFound|Name)"
      R"(|Index|NotImplemented|Syntax|ZeroDivision|Permission|HTTP|Connection)Error\b)"};
  LineTest interruption{R"(^(?:\w+\.)*(?:SignalException|KeyboardInterrupt|BrokenPipeError)\b)"};
  LineTest peers_death{
      "Connection (?:closed|reset)|DistNetworkError|DistBackendError|communicator was aborted"};
  LineTest obituary{
      R"(failed \(exitcode: |ChildFailedError:|ProcessExitedException: |exits with return code = )"
      R"(|(?:mpirun|mpiexec|prterun|Horovod) (?:noticed that process|detected that one or more|has exited due))"
      R"(|Primary job +terminated normally|MPI_ABORT was invoked|BAD TERMINATION OF ONE)"
      R"(|srun: error: .*: (?:Exited with exit code [1-9]|Aborted|Segmentation|Bus error|Out Of Memory))"};
  LineTest footer{
      R"(Sending process \d+ closing signal|Killing subprocess \d+|srun: Terminating )"};
  LineTest finished{"after training is done|Training completed"};
  LineTest rule{R"([-=]{20,}\s*$)"};
  LineTest chatter{
      R"(frame #\d+|Exception raised from|(?i:warn)|\[W\d* |NCCL INFO|wandb: |^\s+@ +0x|\[ *\d+\] /)"};
  LineTest going_on{
      R"((?i)\bignor(?:ed|ing)\b|\bcontinuing|\bretrying|will retry|\bcaught[;,)]|\(caught)"
      R"(|fall(?:ing|s)? ?back|\bskipping\b|to recover|training (?:is )?(?:completed?|finished)|non-?fatal)"};
  // One pass over a whole tail, which spares most logs the tests of each line.
  LineTest any_alarm{"(?m)Traceback|" + exception.pattern() + "|" + crash.pattern() + "|" +
                     obituary.pattern() + "|" + footer.pattern()};
};

const EndingTests& ending_tests() {
  static const EndingTests tests;
  return tests;
}

class EndingReader {
 public:
  EndingReader(std::string_view tail, std::uint64_t start, std::uint64_t last_value_end)
      : last_value_end_(last_value_end), is_alarming_(tests_.any_alarm(tail)) {
    for (std::size_t from = 0; from < tail.size();) {
      const std::size_t to = std::min(tail.find('\n', from), tail.size());
      const std::string_view text = tail.substr(from, to - from);
      if (!is_blank_line(text)) lines_.push_back({text, start + from, start + to});
      from = to + 1;
    }
    // A progress bar can fill the tail with thousands, and no error stands so far from the end.
    constexpr std::ptrdiff_t max_lines = 2000;
    lines_.erase(lines_.begin(), lines_.end() - std::min(std::ssize(lines_), max_lines));
    footer_ = lines_.size();
  }

  Ending read() {
    for (std::size_t index = 0; is_alarming_ && index < lines_.size(); ++index) read_line(index);
    const Fault* last = final_fault();
    if (last != nullptr) {
      ending_.error = {printable(shortened_line(lines_[last->line].text)), last->message,
                       span_of(last->first_line, last->line),
                       tests_.mistake(last->message) && !last->is_chained,
                       tests_.interruption(last->message)};
    }
    take_excerpt(last);
    return std::move(ending_);
  }

 private:
  struct Line {
    std::string_view text;
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    bool is_chatter = false;  // neither the program's own output nor a sign that it went on
  };

  struct Fault {
    std::size_t first_line = 0;
    std::size_t line = 0;
    std::string message;
    std::string_view prefix;  // of its traceback's lines
    bool is_ignored = false;
    bool is_launchers = false;
    bool is_chained = false;
  };

  Ending::Span span_of(std::size_t first, std::size_t last) const {
    return {lines_[first].from, lines_[last].to};
  }

  void read_line(std::size_t index) {
    Line& line = lines_[index];
    const std::size_t heading = line.text.find("Traceback (most recent call last)");
    std::string message;
    line.is_chatter = true;
    ending_.says_it_finished |= line.from > last_value_end_ && tests_.finished(line.text);
    if (tests_.announces_ignored(line.text)) {
      ++announced_;
    } else if (tests_.chains(line.text)) {
      chains_ = true;
    } else if (heading != std::string_view::npos) {
      open_traceback(index, line.text.substr(0, heading));
    } else if (tests_.obituary(line.text) || tests_.footer(line.text)) {
      const bool ends_traceback = !open_.empty() && tests_.exception(line.text);
      begin_footer(ends_traceback ? open_.back().first_line : index, index);
      if (ends_traceback) open_.pop_back();
    } else if (tests_.frame(line.text)) {
      if (open_.empty()) return;
      open_.back().is_ignored |= tests_.ignored_frame(line.text);
      open_.back().is_launchers |= tests_.launcher_frame(line.text);
    } else if (names_exception(line.text, message)) {
      close_traceback(index, std::move(message));
    } else if (tests_.crash(line.text, &message) && !tests_.chatter(line.text)) {
      faults_.push_back({index, index, std::move(message)});
    } else {
      line.is_chatter = !open_.empty() || tests_.chatter(line.text) ||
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
    Fault fault{.first_line = index, .prefix = prefix};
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
      if (tests_.mere_word(message) || tests_.chatter(text) || tests_.going_on(text)) return;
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
    if (ending_.obituary.empty() && !tests_.footer(lines_[index].text))
      ending_.obituary = printable(shortened_line(lines_[index].text));
  }

  bool is_final(const Fault& fault) const {
    if (fault.is_ignored) return false;
    const bool has_died = !ending_.obituary.empty();
    if (!has_died && lines_[fault.line].to < last_value_end_) return false;
    std::size_t own_lines = 0;
    for (std::size_t index = fault.line + 1; index < footer_; ++index) {
      if (lines_[index].is_chatter) continue;
      if (tests_.going_on(lines_[index].text)) return false;
      if (++own_lines > (has_died ? lines_before_footer : lines_after_error)) return false;
    }
    return true;
  }

  // The last one, unless it only tells of another's end or repeats one within the footer.
  const Fault* final_fault() const {
    const auto weight = [&](const Fault& fault) {
      const bool is_effect =
          tests_.peers_death(fault.message) || tests_.interruption(fault.message);
      const bool has_traceback = fault.first_line < fault.line;
      return (is_effect ? 0 : 4) + (fault.line < footer_ ? 2 : 0) + (has_traceback ? 1 : 0);
    };
    const Fault* best = nullptr;
    constexpr std::size_t max_faults = 64;
    for (std::size_t i = faults_.size() - std::min(faults_.size(), max_faults); i < faults_.size();
         ++i) {
      if ((best == nullptr || weight(faults_[i]) >= weight(*best)) && is_final(faults_[i]))
        best = &faults_[i];
    }
    return best;
  }

  void take_excerpt(const Fault* fault) {
    std::size_t end = footer_;
    if (fault != nullptr) {
      // A message may go on for some lines, but a terminal shows few, and the error must be one.
      constexpr std::size_t lines_of_message = 4;
      end = fault->line + 1;
      while (end < std::min(footer_, fault->line + lines_of_message) && !lines_[end].is_chatter)
        ++end;
    }
    for (std::size_t index = end - std::min(end, excerpt_lines); index < end; ++index)
      ending_.excerpt.push_back(printable(shortened_line(lines_[index].text)));
    if (fault == nullptr && !ending_.obituary.empty()) ending_.excerpt.push_back(ending_.obituary);
  }

  const EndingTests& tests_ = ending_tests();
  std::uint64_t last_value_end_;
  bool is_alarming_;
  std::vector<Line> lines_;
  std::size_t footer_ = 0;  // its first line
  std::deque<Fault> open_;  // tracebacks that have not come to their exception
  std::vector<Fault> faults_;
  int announced_ = 0;  // tracebacks that will be ignored; ranks mix their lines
  bool chains_ = false;
  Ending ending_;
};

}  // namespace

Ending ending_of(std::string_view tail, std::uint64_t start, std::uint64_t last_value_end) {
  return EndingReader(tail, start, last_value_end).read();
}

bool tells_of_going_on(std::string_view line) { return ending_tests().going_on(line); }

}  // namespace results
