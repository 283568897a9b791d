#!/bin/bash
# Runs a verifier once while its image is built, so that what it downloads stays in the image.
# Usage: prepare.sh FOLDER SECONDS PATTERN, where the pattern matches a failed download's message.
ours=/opt/sla-verifier
work=$(mktemp -d)
. $ours/variables.sh
mkdir -p $ours/{bin,recorded,wheels} /logs/verifier "$HOME"
$ours/download.sh
chmod +x /tests/test.sh
cd "$1" || exit

touch "$work/start"
SLA_RECORD=1 PIP_LOG=$work/pip PATH=$ours/bin:$PATH timeout "$2" bash -c /tests/test.sh \
  </dev/null >"$work/output" 2>&1
if [ $? = 124 ] || grep -qE "$3" "$work/output" || [ -e $ours/failed ]; then
  tail -n 30 "$work/output"
  cat $ours/failed 2>/dev/null
  echo "tests/test.sh could not download its tools, or took over $2 seconds."
  exit 1
fi

# A virtual environment in /tmp or in the workspace is not kept, so its packages are.
wheels=$(sed -nE 's/.*Downloading (.*\/)?([^ /-]+)-([^ /-]+)-[^ ]*\.whl .*/\2==\3/p' "$work/pip" 2>/dev/null)
if [ -n "$wheels" ] && python3 -m venv "$work/venv" >/dev/null 2>&1; then
  for wheel in $wheels; do
    "$work/venv/bin/pip" download -q --no-deps --only-binary :all: -d $ours/wheels "$wheel"
  done
fi

# Sandboxes are not root, and the tools write to their caches.
rm -rf /logs/verifier/*
find / -xdev -type f -cnewer "$work/start" -exec chmod a+rw {} + 2>/dev/null
rm -rf "$work"
