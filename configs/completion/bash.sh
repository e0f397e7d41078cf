# Completion of sweep for bash, from `sweep --generate bash`.
# shellcheck shell=bash

# _sweep_describe COMMAND [FLAG]: sets what may follow. Fails for a flag that takes no value.
_sweep_describe() {
  case "$1${2:+ $2}" in
    # @CASES@
    *) return 1 ;;
  esac
}

_sweep() {
  local current=$2 command=@USUAL@ names='@NAMES@' flags words source is_list at
  if [[ $COMP_CWORD == 1 || ${COMP_WORDS[1]} == --generate ]]; then
    command=-
  elif [[ " $names " == *" ${COMP_WORDS[1]} "* ]]; then
    command=${COMP_WORDS[1]}
  fi
  _sweep_describe "$command"
  ((COMP_CWORD > 1)) || words=$names

  # The nearest flag owns this word, if it stands right before it (bash makes = a word of its own)
  # or takes a list.
  local positional=("$words" "$source") before=$((COMP_CWORD - 1))
  [[ ${COMP_WORDS[before]} != = ]] || ((before--))
  for ((at = before; at > 0; at--)); do [[ ${COMP_WORDS[at]} != -* ]] || break; done
  if ((at > 0)) && _sweep_describe "$command" "${COMP_WORDS[at]//_/-}"; then
    [[ $at == "$before" || $is_list ]] || words=${positional[0]} source=${positional[1]}
  fi
  [[ $current != -* ]] || current=${current//_/-} words=$flags source=

  mapfile -t COMPREPLY < <(
    compgen -W "$words" -- "$current"
    case $source in
      files) compgen -f -- "$current" ;;
      experiments) compgen -f -- "$current" | grep -E '\.ya?ml$'; compgen -d -- "$current" ;;
      folders) compgen -d -- "$current" ;;
      hosts) compgen -A hostname -- "$current" ;;
    esac
  )
}

complete -o filenames -F _sweep sweep
