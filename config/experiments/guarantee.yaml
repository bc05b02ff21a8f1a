# 1,020 drone-hours of any model over noisy sensors and a bad link.
version: 1
name: guarantee
scenarios: [stress, generated]
seeds: 34
settings:
  minutes: 30
  faults:
    horizontal_error_m: 1.5
    vertical_error_m: 0.5
    telemetry_delay_s: 0.5
    command_delay_s: 0.5
    loss: 0.1
arms:
  hostile: {model: hostile}
  random: {model: random}
  scripted: {model: scripted}
