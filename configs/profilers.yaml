# The tools of the `profile` key.
#
#   suffix   the end of its file's name
#   remedy   what to do where it is missing
#   stores   what its file has that may be secret
#   module   the Python module whose own profiler it is; remote/profile/sweep_tools.py works those
#   program  what has to be in PATH for the shell commands below, which write to $file
#   record   attaches to the process $pid, prints a line, and records until it gets SIGINT
#   launch   goes before the user's command, and `start` and `stop` then work that session
torch:
  module: torch
  suffix: .json.gz
  remedy: "the program does not import it, so choose another `tool`"
tensorflow:
  module: tensorflow
  suffix: .xplane.pb
  remedy: "the program does not import it, so choose another `tool`"
py-spy:
  program: py-spy
  record: py-spy record --pid "$pid" --idle --format chrometrace --output "$file"
  suffix: .json
  remedy: "`pip install py-spy` where the program runs, or mount that one file into its PATH"
nsys:
  program: nsys
  launch: nsys launch --session-new="$SWEEP_PROFILE_SESSION" --trace=cuda,nvtx,osrt
  start: nsys start --session="$SWEEP_PROFILE_SESSION" --output="$file"
  stop: nsys stop --session="$SWEEP_PROFILE_SESSION"
  suffix: .nsys-rep
  stores: the whole environment
  remedy: install Nsight Systems where the program runs, or mount it and add its folder to PATH
