#!/bin/sh
# Runs just before a profiled command, and in its container. The driver adds the settings and the
# calls. The command inherits this environment, so other variables are named sweep_*.
#
#   $SWEEP_PROFILE_FOLDER   the notes and the finished files, which are fetched
#   $SWEEP_PROFILE_HOOK     the code that works the profiler, and files that are being written

# The container's user may be anyone, and the host's has to remove what that one leaves.
make_profile_folders() {
  mkdir -m 777 "$SWEEP_PROFILE_FOLDER" "$SWEEP_PROFILE_HOOK" "$SWEEP_PROFILE_HOOK/__pycache__"
  (umask 0 && true >>"$SWEEP_PROFILE_FOLDER/notes")
  export HOROVOD_TIMELINE="$SWEEP_PROFILE_FOLDER/horovod.json"
}

# write_hook NAME TEXT
write_hook() { (umask 022 && printf %s "$2" >"$SWEEP_PROFILE_HOOK/$1"); }

hook_python() { export PYTHONPATH="$SWEEP_PROFILE_HOOK${PYTHONPATH:+:$PYTHONPATH}"; }
