# Models in charge, against the standard rules. Keep these seeds out of any training and tuning.
version: 1
name: models
scenarios: [generated, jobs, contacts, port]
seeds: 9301-9330
settings: {rules: minimal, decisions.ask: needed, minutes: 10}
scenario_settings:
  jobs: {minutes: 30}
  contacts: {minutes: 5}
  port: {faults.horizontal_error_m: 0.5}   # one site, so the seed draws the position errors
baseline: standard rules
arms:
  standard rules: {rules: standard, model: none}
  none: {model: none}
  random: {model: random}
  scripted: {model: scripted}
  learned: {model: learned}
  learned, always asked: {model: learned, decisions.ask: always}
