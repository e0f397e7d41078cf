#!/bin/sh
# shellcheck disable=SC2154 # the caller sets them
# Copies the files that a process wrote to where the driver fetches them. Both functions take the
# patterns, and start in the process's working directory. An empty pattern is out of reach.
#
#   $sweep_files    the group's folder, with trial/ and collected/
#   $sweep_name     the process
#   $sweep_upload   the upload's folder
#   $sweep_limited  the index of the first pattern whose files may have only $sweep_limit bytes,
#                   unless that is 0. For a larger one, an empty NAME.too-large is fetched. The
#                   earlier texts of these files are fetched too; see add_old_files
#   $sweep_late     set where the process's container is gone, and this runs on its host. A
#                   working directory that was the container's own is replaced by trial/

begin_collecting() {
  export LC_ALL=C TZ=UTC0
  own=$sweep_files/$sweep_name.keeper trial=$sweep_files/trial staged='' newline='
'
  umask 022
}

note() { printf '%s\n' "$*" >>"$own.noting"; }

short_name() {
  set -- "${1#./}"
  printf %s "${1#"$trial"/}"
}

is_within() { case $1/ in "${2%/}"/*) ;; *) return 1 ;; esac }

# Sets $real_home to the folder that no link may lead out of, for a pattern that is a path: the
# working directory, the trial's folder, or else the last folder that the pattern spells out.
find_home() {
  case $1 in
    */../* | /*) home=${1%%[*?[]*} && home=${home%/*}/ ;;
    *) home=. ;;
  esac
  case $1 in */../*) ;; "$trial"/*) home=$trial ;; "$PWD"/*) home=. ;; esac
  real_home=$(cd -P "$home" 2>/dev/null && pwd -P)
}

# list_match PATH: a line for each file, INODE SIZE MTIME|CTIME|PATH.
list_match() {
  real_match=$(readlink -f "$1")
  if ! is_within "$real_match" "$real_home" || { [ -L "$1" ] && ! is_within "$real_match" "$real_parent"; }; then
    note link "$(short_name "$1")"
    return
  fi
  [ ! -d "$1" ] || set -- "$1/"
  find "$1" -name "*$newline*" -prune -exec stat -c 'odd%i' {} + -o \
    -type f -exec stat -c '%i %s %y|%z|%n' {} + -o -type l -exec stat -c 'link%n' {} + |
    sort >"$own.match"
  grep '^[0-9]' "$own.match"
  ! grep -q '^odd' "$own.match" || note not_copied "a name with a line break, in ${1#./}"
  sed -n 's/^link//p' "$own.match" | while IFS= read -r link; do
    target=$(readlink -f "$link")
    # shellcheck disable=SC3013
    if ! is_within "$target" "$real_match"; then
      [ ! -e "$link" ] || note link "$(short_name "$link")"
    elif [ -f "$link" ] && { [ -z "$staged" ] || ! [ "$own.before" -nt "$link" ]; }; then
      stat -L -c '%i %s %y|%z|%n' "$link"
    fi
  done
}

# list_expanded PATH...: plain files are queued, as there may be many.
list_expanded() {
  unset IFS
  for match; do
    [ -e "$match" ] || continue
    case $match in *"$newline"*) note not_copied 'a name with a line break' && continue ;; esac
    if [ "${match%/*}/" != "$parent" ]; then
      parent=${match%/*}/ is_inside=''
      real_parent=$(readlink -f "$parent")
      is_within "$real_parent" "$real_home" && is_inside=yes
    fi
    if [ -n "$is_inside" ] && [ -f "$match" ] && [ ! -L "$match" ]; then
      printf '%s\0' "$match" >>"$own.plain"
    else
      list_match "$match"
    fi
  done
}

# list_at_any_depth PATTERN FOLDER...: like a shell's **, it enters no link and no hidden folder.
list_at_any_depth() {
  rest=$1
  shift
  for top; do
    [ -d "$top/" ] || continue
    printf '%s\n' "$top"
    find "$top/" -xdev -mindepth 1 \( -name '.*' -o -name "*$newline*" \) -prune -o -type d -print
  done | while IFS= read -r below; do
    IFS=
    # shellcheck disable=SC2086
    list_expanded "$below"/$rest
  done
}

# list_pattern PATTERN: that is a path.
# shellcheck disable=SC2086
list_pattern() {
  find_home "$1"
  parent='' is_inside=''
  true >"$own.plain"
  IFS=
  if [ -e "$1" ]; then
    list_expanded "$1"
  else
    case $1 in
      ?*/'**'/*) list_at_any_depth "${1#*/\*\*/}" ${1%%/\*\*/*} ;;
      *) list_expanded $1 ;;
    esac
  fi
  unset IFS
  [ ! -s "$own.plain" ] || xargs -0 stat -c '%i %s %y|%z|%n' <"$own.plain"
}

# list_files PATTERN [with_trial_folder]
list_files() {
  set -- "${1%/}" "$2"
  case $1 in
    '') ;;
    "$trial" | "$trial"/*) [ -z "$2" ] || list_pattern "$1" ;;
    /*) list_pattern "$1" ;;
    .. | ../* | */../*) list_pattern "./$1" ;;
    *)
      [ "$PWD" = "$trial" ] || list_pattern "./${1#./}"
      [ -z "$2" ] || list_pattern "$trial/${1#./}"
      ;;
  esac
}

# keep_old_texts PATTERN...: copies the files of the limited patterns, and lists them with the copy's
# name for the inode. A wildcard may match the files of many trials, so the limit holds for them all.
keep_old_texts() {
  shift "$sweep_limited"
  index=0
  for pattern; do
    index=$((index + 1)) room=$sweep_limit number=0
    list_files "$pattern" | sort -r -k 3 | while read -r _ size rest; do
      copy=old-$index-$((number += 1))
      [ "$size" -le "$room" ] || continue
      cp -L "${rest#*|*|}" "$own.$copy" || continue
      room=$((room - size))
      printf '%s %s %s\n' "$copy" "$size" "$rest"
    done
  done
}

# Before the process starts. A lasting folder may hold an earlier trial's files, whatever their times.
note_old_files() (
  begin_collecting
  for pattern; do list_files "$pattern"; done >"$own.old"
  sed 's/|\([^|]*\)|.*/|\1|/' "$own.old" >"$own.before"
  # Where times are whole seconds, a file that is written again has to get a later one.
  [ ! -s "$own.before" ] || ! grep -qF "|$(date '+%F %T').000000000" "$own.before" || sleep 1
  [ ! -s "$own.before" ] || [ "$sweep_limit" = 0 ] || keep_old_texts "$@" >>"$own.old"
  rm -f "$own.noting" "$own.match" "$own.plain"
) 2>/dev/null

# has_fixed_time KEY CTIME: as from an archive, in whole seconds where the file system has more.
has_fixed_time() {
  case $2 in *.000000000*) return 1 ;; esac
  case $1 in *.000000000*) ;; *) return 1 ;; esac
}

# Of the listed files, those that the process wrote. One that it only renamed or gave another mode
# keeps its inode, size and time, but so may one that it wrote again with a fixed time.
written_files() {
  old_key='' old_change=''
  sort - "$own.before" | while IFS= read -r line; do
    key=${line%%|*} line=${line#*|}
    change=${line%%|*} path=${line#*|}
    if [ -z "$path" ]; then
      old_key=$key old_change=$change
    elif [ "$key" = "$old_key" ] && { [ "$change" = "$old_change" ] || ! has_fixed_time "$key" "$change"; }; then
      echo old
    else
      # The host's stat may write times otherwise than the image's did.
      # shellcheck disable=SC3013
      [ -n "${sweep_late-}" ] && ! is_within "$path" "$trial" && [ "$own.before" -nt "$path" ] ||
        printf '%s\n' "$path"
    fi
  done
}

# Copies the files that are queued, which are all of one folder and go into one.
copy_queued() {
  [ -s "$own.queue" ] || return 0
  # shellcheck disable=SC2016
  xargs -0 sh -c 'cp -L "$@" "$0"' "$to" <"$own.queue" || note not_copied "files in ${from:-/}"
  true >"$own.queue"
}

# add_old_files: a file that was there before may still hold what it held then. For each one that is
# fetched, .PROCESS.before/list gets COPY SIZE MTIME|CTIME|NAME. COPY lies beside it if it was kept.
add_old_files() {
  [ -s "$own.old" ] || return 0
  to=$staged.before old_path=''
  # No path has two slashes in a row, so sorting puts its name behind its earlier state.
  sed "$plain_paths"'; s,^\([^|]*|[^|]*|\)\(.*\),\2//0\1,' "$own.old" | sort - "$own.names" |
    while IFS= read -r line; do
      path=${line%%//*} line=${line#*//}
      case $line in 0*) old_path=$path state=${line#0} && continue ;; esac
      [ "$path" = "$old_path" ] || continue
      [ -d "$to" ] || mkdir "$to"
      copy=${state%% *}
      [ ! -e "$own.$copy" ] || cp "$own.$copy" "$to/$copy"
      printf '%s\n' "$state${line#1}" >>"$to/list"
    done
  [ -d "$to" ] || return 0
  chmod -R a+rwX "$to" && mv "$to" "$sweep_files/collected/.$sweep_name.before"
}

# Reads paths, and prints PATH//1NAME for each copy. Where a name is taken, the file goes into a
# folder that says where it is from.
copy_files() {
  from=none
  while IFS= read -r path; do
    rank=${path%% *} path=${path#? }
    if [ "${path%/*}" != "$from" ]; then
      copy_queued
      from=${path%/*} origin=elsewhere
      real=$(readlink -f "$from/")
      folder=$from/
      case $folder in "$trial"/*) folder=${folder#"$trial"} origin=trial_dir ;; esac
      folder=/${folder##*/../}
      to=$staged$folder
      mkdir -p "$to"
    fi
    name=${path##*/}
    if [ "$rank" = 4 ]; then
      true >"$to$name.too-large"
    elif [ -d "$to" ] && [ ! -e "$to$name" ]; then
      printf '%s\0' "$path" >>"$own.queue"
      printf '%s//1%s\n' "$path" "$folder$name"
    else
      aside=$staged/$origin number=1
      until [ ! -e "$aside$folder$name" ] && mkdir -p "$aside$folder" || [ "$number" -gt 99 ]; do
        number=$((number + 1))
        aside=$staged/$origin-$number
      done
      cp -L "$path" "$aside$folder$name" || note not_copied "$path"
      printf '%s//1%s\n' "$path" "${aside#"$staged"}$folder$name"
    fi
    ! is_within "$real" "$upload" || printf '%s\n' ".${real#"$upload"}/$name" >>"$own.taken"
  done
  copy_queued
}

# After it has ended. The copies appear all at once, so one that is cut short is never fetched.
gather_files() (
  begin_collecting
  [ -e "$own.before" ] && [ ! -e "$own.notes" ] && command -v find >/dev/null || exit 0
  staged=$own.staged${sweep_late-} upload=$(readlink -f "$sweep_upload" || echo /nowhere)
  rm -f "$own.noting" "$own.match" "$own.plain" "$own.queue" "$own.paths" "$own.taken" "$own.written"
  note searched
  index=0 has_old='' has_new=''
  for pattern; do
    list_files "$pattern" with_trial_folder | written_files >"$own.written"
    while IFS= read -r path; do
      # The working directory's files have the first claim to a name.
      case $path in
        old) has_old=$index && continue ;;
        */../*) rank=3 ;;
        ./*) rank=1 ;;
        "$trial"/*) rank=2 ;;
        *) rank=3 ;;
      esac
      has_new=$index
      if [ "$sweep_limit" -gt 0 ] && [ "$index" -ge "$sweep_limited" ]; then
        [ "$(stat -L -c %s "$path")" -le "$sweep_limit" ] || rank=4
      fi
      printf '%s %s\n' "$rank" "$path"
    done <"$own.written" >>"$own.paths"
    [ "$has_old" != "$index" ] || note found_old "$index"
    if [ "$has_new" = "$index" ]; then
      note found "$index"
    elif [ -n "${sweep_late-}" ] && { [ -z "$pattern" ] || [ "$PWD" = "$trial" ]; }; then
      note out_of_reach "$index"
    fi
    index=$((index + 1))
  done
  if [ -s "$own.paths" ]; then
    plain_paths='s|//*|/|g; s|/\./|/|g'
    sed "$plain_paths" "$own.paths" | sort -u | copy_files >"$own.names"
    add_old_files && chmod -R a+rwX "$staged" && mv "$staged" "$sweep_files/collected/$sweep_name"
  fi
  mv "$own.noting" "$own.notes"
) 2>/dev/null
