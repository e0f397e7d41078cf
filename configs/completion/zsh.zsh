#compdef sweep
# Completion of sweep for zsh, from `sweep --generate zsh`.

_sweep_experiments() { _files "$@" -g '*.(yaml|yml)(-.)' }
_sweep_files() { _files "$@" }
_sweep_folders() { _path_files "$@" -/ }
_sweep_hosts() { _hosts "$@" }

_sweep() {
  local command=@USUAL@ result=1
  local -a summaries=(
    # @SUMMARIES@
  )
  if ((CURRENT == 2)) || [[ $words[2] == --generate ]]; then
    command=-
    ((CURRENT == 2)) && _describe command summaries && result=0
  elif [[ -n ${(M)summaries:#$words[2]:*} ]]; then
    command=$words[2]
    shift words
    ((CURRENT--))
  fi
  case $command in
    # @CASES@
  esac && result=0
  return result
}

if [[ $funcstack[1] == _sweep ]]; then _sweep "$@"; else compdef _sweep sweep; fi
