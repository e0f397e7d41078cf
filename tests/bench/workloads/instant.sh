#!/bin/sh
# A trial that is all overhead: the worker reports at once, and the ps waits to be stopped.
case $* in
  *--job_name=ps*) exec sleep 3600 ;;
  *) echo "total images/sec: 100.00" ;;
esac
