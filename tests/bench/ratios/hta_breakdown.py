"""hta_breakdown.py FOLDER: prints Holistic Trace Analysis's figures for one trace, in seconds."""

import json
import sys

from hta.trace_analysis import TraceAnalysis

analysis = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
times = analysis.get_temporal_breakdown(visualize=False).iloc[0]
overlap = analysis.get_comm_comp_overlap(visualize=False).iloc[0]
figures = {
    "span": times["kernel_time(us)"] / 1e6,
    "compute": times["compute_time(us)"] / 1e6,
    "idle": times["idle_time(us)"] / 1e6,
    "overlapped": overlap["comp_comm_overlap_pctg"] / 100,
}
print(json.dumps(figures))
