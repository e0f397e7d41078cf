#!/bin/sh
# Names the processes that earlier trials left on this host, then leaves some of its own. Each
# listens on a port that tells its trial, so it shows from any container.
for flag; do
  case $flag in
    --batch_size=*) trial=${flag#*=} ;;
    --job_name=*) role=${flag#*=} ;;
  esac
done
listening() { netstat -ltn | grep -oE ':21[0-9]{3} ' | tr -d ': '; }
ports=$((2100 + trial))

[ "$role" = worker ] || exec nc -l -p "${ports}0"
listening | grep -v "^$ports" | sed 's/^/survivor on port /'
nc -l -p "${ports}1" >/dev/null 2>&1 &
env -i setsid sh -c "trap '' TERM HUP; exec nc -l -p ${ports}2" >/dev/null 2>&1 &
# Also shows that a survivor would be seen.
until [ "$(listening | sort -u | grep -c "^$ports")" -eq 3 ]; do sleep 0.05; done
echo "total images/sec: 100.00"
