name: stored
scenarios: [site.yaml]
seeds: 2
settings: {minutes: 1}
arms:
  no model: {model: none}
  usual: {}
