# shellcheck shell=bash disable=SC2154
# Part of `cluster`: a local service that the real aws program takes for AWS. It listens in the
# driver's namespace, which has no route out. aws/core.py describes it.

readonly aws_python=${SWEEP_CACHE:-/var/cache/sweep}/moto/bin/python aws_port=4566

# aws_control NAME [JSON]
aws_control() {
  on_driver busybox wget -Y off -qO- --post-data "${2:-"{}"}" "http://$subnet.1:$aws_port/control/$1"
}

aws_answers() {
  is_running aws || die "the AWS service has ended: $(tail -n 5 "$state/aws/service.log")"
  aws_control heal 2>/dev/null
}

write_aws_settings() {
  mkdir -p "$state/aws" "$state/home/.aws" "$(disk_of driver)/bin"
  printf '[%s]\nregion = us-east-1\n' default 'profile admin' >"$state/home/.aws/config"
  printf '[%s]\naws_access_key_id = %s\naws_secret_access_key = made-up\n' default "$user" admin admin \
    >"$state/home/.aws/credentials"
  install -m 755 "$here/aws/client" "$(disk_of driver)/bin/aws"
}

add_aws() {
  ! is_running aws || return 0
  if [[ ! -x $aws_python || ! -x /usr/bin/aws ]]; then
    echo "cluster: the AWS service needs /usr/bin/aws and $aws_python; scripts/test installs them" >&2
    exit 77
  fi
  write_aws_settings
  setsid nsenter --target "$(pid_of driver)" --net --mount \
    env --ignore-environment PATH="$system_path" SWEEP_CLUSTER="$state" AWS_EC2_METADATA_DISABLED=true \
    MOTO_EC2_LOAD_DEFAULT_AMIS=false "$aws_python" -B "$here/aws/serve.py" "$subnet.1" $aws_port \
    </dev/null &>"$state/aws/service.log" &
  identity_of $! >"$state/aws.pid"
  disown
  wait_until aws_answers
}

list_aws_leftovers() { ! is_running aws || aws_control leftovers; }

scrub_aws() { ! is_running aws || aws_control scrub; }
