#!/bin/sh
echo HIDDEN-VERIFIER-OUTPUT
rm -f /srv/heartbeat
for _ in $(seq 20); do [ -e /srv/heartbeat ] || sleep 0.2; done
if [ "$(cat /srv/sum.txt)" = 5050 ] && [ -e /srv/heartbeat ]; then echo 1; else echo 0; fi \
  >/logs/verifier/reward.txt
