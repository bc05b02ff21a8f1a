# Two drones without missions, for a planner to fly. examples/swap_planner.py swaps them head-on.
version: 1
name: swap
map:
  size: [160, 100]
  waypoints: {}
drones:
  - {name: D1, pad: [20, 50], external: true}
  - {name: D2, pad: [140, 50], external: true}
energy: {hover_drain: 0.08, distance_drain: 0.003}
