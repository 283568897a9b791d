#!/bin/bash
# Stands in for the system's package manager, curl and wget, under their names. With SLA_RECORD
# set, it runs the real tool and records the result. Otherwise it plays that back, with no network.
# Under its own name, it links to itself the tools that the image has.
ours=/opt/sla-verifier
tool=${0##*/}
others=${PATH//$ours\/bin:/}
real=$(PATH=$others command -v "$tool")

link_tools() {
  for name in apt apt-get apk dnf yum curl wget sudo; do
    if PATH=$others command -v $name >/dev/null; then ln -sf ../download.sh $ours/bin/$name; fi
  done
}

fail() {
  [ -z "$SLA_RECORD" ] || echo "This failed: $tool $*" >>$ours/failed
  echo "sla: could not download: $tool $*" >&2
  exit 1
}

record_for() {
  echo "$ours/recorded/$(echo "$tool $*" | sha256sum | cut -c1-32)"
}

install_packages() {
  [[ " $* " =~ \ (update|upgrade|install|add|clean|autoremove)\  ]] || exec "$real" "$@"
  if [ -n "$SLA_RECORD" ]; then
    DEBIAN_FRONTEND=noninteractive "$real" "$@" && touch "$(record_for "$@")"
    link_tools
  fi
  [ -e "$(record_for "$@")" ] || fail "$@"
}

fetch() {
  # A file that the tool writes is named by an argument or after a URL, perhaps in a named folder.
  local urls=() files=() word url index
  for word in "$@"; do
    [[ $word =~ ^https?:// && ! $word =~ ^https?://(localhost|127\.|0\.0\.0\.0|\[::1\]) ]] && urls+=("$word")
  done
  ((${#urls[@]})) || exec "$real" "$@"
  for word in . "$@"; do
    word=${word#--*=}
    files+=("$word")
    for url in "${urls[@]%%\?*}"; do files+=("$word/${url##*/}"); done
  done

  local record start
  record=$(record_for "$#" "${urls[@]}")
  if [ -n "$SLA_RECORD" ]; then
    mkdir -p "$record"
    start=$(date +%s)
    "$real" "$@" >"$record/stdout" || fail "$@"
    for index in "${!files[@]}"; do
      [ -f "${files[index]}" ] && (($(stat -c %Z -- "${files[index]}") >= start - 1)) &&
        cp -- "${files[index]}" "$record/$index"
    done
  else
    [ -e "$record/stdout" ] || fail "$@"
    for index in "${!files[@]}"; do
      [ -e "$record/$index" ] || continue
      mkdir -p -- "$(dirname -- "${files[index]}")"
      cp -f -- "$record/$index" "${files[index]}"
    done
    # An installer that is piped to a shell has done its work, and may need root to do it again.
    head -n 1 "$record/stdout" | grep -aqE '^#!.*[/ ](ba)?sh\b' && [ -p /dev/stdout ] && return
  fi
  cat "$record/stdout"
}

case $tool in
  download.sh) link_tools ;;
  curl | wget) fetch "$@" ;;
  sudo) while [[ $1 == -[EHn] ]]; do shift; done; exec env "$@" ;;
  *) install_packages "$@" ;;
esac
