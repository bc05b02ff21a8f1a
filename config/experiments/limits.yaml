# Where the promise ends: the bounds stay as declared while the real faults grow past them.
# The report's rules plan no separation and `hostile` seeks collisions, so only the backstop keeps drones apart.
version: 1
name: limits
seeds: 5
settings:
  minutes: 10
  model: hostile
  rules: report
  bounds: {horizontal_error_m: 1.5, vertical_error_m: 0.5, gust_m: 0, telemetry_delay_s: 0.5, command_delay_s: 0.5, loss: 0.1}
  faults: {horizontal_error_m: 1.5, vertical_error_m: 0.5, telemetry_delay_s: 0.5, command_delay_s: 0.5, loss: 0.1}
arms:
  within bounds: {}
  within bounds, reactive: {backstop: reactive}
  horizontal error 3 m: {faults.horizontal_error_m: 3}
  horizontal error 6 m: {faults.horizontal_error_m: 6}
  horizontal error 12 m: {faults.horizontal_error_m: 12}
  vertical error 1 m: {faults.vertical_error_m: 1}
  vertical error 2 m: {faults.vertical_error_m: 2}
  vertical error 4 m: {faults.vertical_error_m: 4}
  gusts 2 m: {faults.gust_m: 2}
  gusts 8 m: {faults.gust_m: 8}
  command delay 2 s: {faults.command_delay_s: 2}
  command delay 8 s: {faults.command_delay_s: 8}
  telemetry delay 4 s: {faults.telemetry_delay_s: 4}
  loss 70 %: {faults.loss: 0.7}
  GPS jump 40 m: {faults.incidents: [{kind: gps_jump, drone: D1, at_s: 30, seconds: 60, size: 40}]}
  ignores commands 20 s: {faults.incidents: [{kind: ignore_commands, drone: D1, at_s: 20, seconds: 20}]}
