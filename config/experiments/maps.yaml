# The defaults on 50 generated maps. Keep these seeds out of any tuning.
version: 1
name: maps
scenarios: [generated]
seeds: 9001-9050
settings: {minutes: 30}
arms:
  ours: {}
