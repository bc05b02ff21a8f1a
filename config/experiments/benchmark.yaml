# The published experiment, the arms that it lacked, and our defaults.
version: 1
name: benchmark
scenarios: [stress]
seeds: 20
settings: {minutes: 30}
arms:
  report A: {rules: report, backstop: off}
  report B: {rules: report, backstop: reactive}
  standoff: {rules: standard, backstop: off}
  rules only: {model: none}
  ours: {}
  ours on px4: {vehicle: px4}
