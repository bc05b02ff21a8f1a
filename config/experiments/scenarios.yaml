# The defaults on the benchmark's other eight scenarios.
version: 1
name: scenarios
scenarios: [clear, temporary, persistent, ambiguous, mixed, windy, low_battery, jev_outage]
seeds: 20
settings: {minutes: 30}
arms:
  ours: {}
