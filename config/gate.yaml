# What an agent may do through `reflex-supervisor mcp`. Copy it and pass --config; docs/gate.md explains each key.
# Treat it as a controlled document: a wrong range here is a wrong verdict.
version: 1
environment: production   # of simulations. Real vehicles are production whatever stands here
hold_minutes: 5
budget: {window_minutes: 60, physical_writes: 10, physical_envelope: 1.0}
# external_core: http://127.0.0.1:8080

tools:                    # a tool that is missing here is refused
  fleet_status: {verb: read, ability: fleet/status}
  vehicle_status: {verb: read, ability: vehicle/status}
  recent_decisions: {verb: read, ability: fleet/decisions}
  list_jobs: {verb: read, ability: fleet/jobs}

  # The range is of the farthest waypoint's distance from the drone's pad, in metres.
  upload_mission: {verb: set, ability: mission/upload, range: [0, 2000], safety_function: false}
  # The range is of the radius. With `safety_function: true` every change is refused.
  set_geofence: {verb: set, ability: geofence/set_radius, range: [0, 2000], safety_function: false}

  # `mode` is what puts the pilot in front of a command.
  arm: {verb: mode, ability: vehicle/arm}
  disarm: {verb: mode, ability: vehicle/disarm}
  takeoff: {verb: mode, ability: vehicle/takeoff}
  start: {verb: mode, ability: mission/start}
  hold: {verb: mode, ability: vehicle/hold}
  return_home: {verb: mode, ability: vehicle/return_home}
  # The range is of the goal's distance from the drone's pad.
  goto: {verb: mode, ability: vehicle/goto, range: [0, 2000]}
  cancel_goal: {verb: mode, ability: vehicle/cancel_goal}
  # The range is of the farthest waypoint's distance from the nearest pad of a drone that takes jobs.
  post_job: {verb: mode, ability: fleet/post_job, range: [0, 2000]}
  # With `without_approval: true` an agent may land a drone without asking.
  land: {verb: mode, ability: vehicle/land, without_approval: false}
