# shellcheck shell=sh disable=SC2154 # the driver sets word, seconds and lease_file
# Renews an instance's lease; see user_data.sh. With 0 seconds, the instance ends at once.
echo "$word $seconds" >"$lease_file"
