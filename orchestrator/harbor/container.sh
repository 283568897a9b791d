#!/bin/bash
# Runs in a task's container. Harbor can only run a command there and wait for its output, so input,
# streams and calls to the host all go through files. `container.py` is the other side.
root=/opt/sla-agent
job=$root/jobs/$2
exec {idle}<> <(:)

pause() { read -r -t 0.05 -u "$idle"; }
is_open() { [ -e $root/open ]; }
encode() { base64 | tr -d '\n'; }
# Harbor mixes its own messages into the output, so the answer is one marked line.
answer() { (IFS=,; printf '\nsla-answer,%s\n' "$*"); }

head_and_tail() {
  if [ "$(wc -c <"$1")" -le "$2" ]; then head -c "$2" "$1"; return; fi
  head -c $(($2 / 2)) "$1"
  tail -c $(($2 / 2)) "$1"
}

case $1 in
run) # JOB SECONDS COMMAND...: its output goes to files, which a service that it starts may keep open
  (
    exec {idle}>&-
    echo $BASHPID >"$job.pid"
    [ -e "$job.stop" ] || exec timeout -k 2 "${@:3}"
  ) <"$job.in" >"$job.out" 2>"$job.err"
  echo "$? $SECONDS" >"$job.part" && mv "$job.part" "$job.ended"
  ;;
result) # JOB BYTES
  read -r status seconds <"$job.ended"
  answer "$status" "$seconds" "$(wc -c <"$job.out")" \
    "$(head_and_tail "$job.out" "$3" | encode)" "$(head_and_tail "$job.err" "$3" | encode)"
  rm -f "$job".*
  ;;
follow) # JOB OFFSET BYTES: waits for the job to end or, after a second, for more output
  until [ -e "$job.ended" ] || ! is_open || ((SECONDS > 20)); do
    for _ in {1..20}; do [ -e "$job.ended" ] || pause; done
    (($(wc -c <"$job.out") > $3)) && break
  done
  [ ! -e "$job.ended" ] || read -r status _ <"$job.ended"
  answer "$status" "$(tail -c +$(($3 + 1)) "$job.out" | head -c "$4" | encode)" \
    "$(tail -c 4000 "$job.err" | encode)"
  ;;
stop) # JOB
  : >"$job.stop"
  if [ ! -e "$job.ended" ] && kill "$(<"$job.pid")"; then
    until [ -e "$job.ended" ] || ((SECONDS > 3)); do pause; done
  fi
  answer
  ;;
call) # KIND: sends the input to the host, and prints the reply
  mail=$root/mail/$2-$$-$RANDOM
  cat >"$mail.part" && mv "$mail.part" "$mail.request" || exit
  until [ -e "$mail.reply" ]; do
    is_open || exit
    pause
  done
  cat "$mail.reply" && rm -f "$mail.reply"
  ;;
next) # BYTES: waits for a call
  while is_open && ((SECONDS < 20)); do
    for request in "$root"/mail/*.request; do
      [ -e "$request" ] || continue
      name=${request##*/}
      answer "$(printf %s "${name%.request}" | encode)" "$(head -c "$2" "$request" | encode)"
      rm -rf "$request"
      exit
    done
    pause
  done
  answer
  ;;
caller) # NAME: waits for the end of the process that made that call
  pid=${2#*-}
  while is_open && ((SECONDS < 20)); do
    # Any user may read this file, and a zombie's is empty.
    read -r -d '' _ 2>/dev/null <"/proc/${pid%-*}/cmdline" || { answer gone; exit; }
    pause
  done
  answer
  ;;
statem) # ARGUMENTS...: the first line of the reply is the exit status
  printf '%s\0' "$PWD" "${@:2}" | "$0" call statem | {
    read -r status || { echo "statem: the run is over" >&2; exit 1; }
    cat
    exit "$status"
  }
  ;;
esac
