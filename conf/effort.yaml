ais:                       # the effort behind log Z and true draws, for a model that is too large to enumerate
  seconds: 300             # an estimate goes on until it passes its checks, or for this long
  error: 0.035             # the standard error to reach, in nats; twice as much takes a quarter of the time
  chains: 256              # of plain AIS
  max_steps: null          # a limit on the work, which is `chains` times so many sweeps a round
