services:
  main:
    network_mode: none
    stop_grace_period: 0s
