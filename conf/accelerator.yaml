samplers: [gibbs, flip, jump, langevin, pt, pt_adaptive, ptt, ptt_reservoir, hmc, hmc_leapfrog]   # whose kernels are audited
chains: 20000              # of each audit
hidden: [64, 500, 4096]    # the sizes that are timed
k: [1, 10]
peers: [rbms, learnergy]   # those with GPU code; one that is not installed is reported as missing
seconds: 0.3               # the length of one timing, of which there are three
minutes: 7                 # no check begins after this long, and the page names those that were left out
out: null                  # null: named from the settings, under results/runs/
progress: true
