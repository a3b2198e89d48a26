suites: [peers, proteins, backends, samplers, scaling, likelihood, startup]
hidden: [16, 64, 500]
k: [1, 10]
peers: [sklearn, rbms, learnergy]   # optional extras; one that is not installed is reported as missing
samplers: [gibbs, cd, ucd, pcd, fpcd, flip, jump, langevin, pt, pt_adaptive, ptt, ptt_reservoir, hmc, hmc_leapfrog, exact]
rounds: 7                  # each contestant is timed once per round, in turn
seconds: 0.25              # the length of one timing
kunitz: null               # the alignment for the suite proteins, or its folder; null: download it once
out: null                  # null: named from the settings, under results/runs/
progress: true
