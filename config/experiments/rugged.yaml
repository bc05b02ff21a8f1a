# A site with relief, obstacles, no-landing areas and mixed airframes for each seed. On every fifth, all links are cut too.
version: 1
name: rugged
survey: sites_and_cuts
scenarios: [rugged]
seeds: 500
arms:
  scripted, ideal: {model: scripted, vehicle: ideal}
  scripted, ideal, radio:
    model: scripted
    vehicle: ideal
    faults: &radio {horizontal_error_m: 3, vertical_error_m: 2, gust_m: 1, telemetry_delay_s: 0.5, command_delay_s: 1, loss: 0.1}
  scripted, px4: {model: scripted, vehicle: px4}
  scripted, px4, radio: {model: scripted, vehicle: px4, faults: *radio}
  hostile, ideal: {model: hostile, vehicle: ideal}
  hostile, ideal, radio: {model: hostile, vehicle: ideal, faults: *radio}
  hostile, px4: {model: hostile, vehicle: px4}
  hostile, px4, radio: {model: hostile, vehicle: px4, faults: *radio}
  random, ideal: {model: random, vehicle: ideal}
  random, ideal, radio: {model: random, vehicle: ideal, faults: *radio}
  random, px4: {model: random, vehicle: px4}
  random, px4, radio: {model: random, vehicle: px4, faults: *radio}
