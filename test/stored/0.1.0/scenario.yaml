version: 1
name: crossing
map:
  size: [300.0, 300.0]
  waypoints:
    east: [160.0, 100.0]
    north: [100.0, 160.0]
    yard: [150.0, 150.0]
  landing_sites:
    spare: [200.0, 60.0]
  wind_zones:
  - corners:
    - [130.0, 80.0]
    - [180.0, 120.0]
    speed_limit: 10.0
    drain_factor: 1.5
  origin: {latitude: 47.4, longitude: 8.5, altitude: 400.0}
  fence:
    inclusions:
    - polygon:
      - [0.0, 0.0]
      - [300.0, 0.0]
      - [300.0, 300.0]
      - [0.0, 300.0]
    exclusions:
    - centre: [240.0, 240.0]
      radius: 20.0
drones:
- name: Zoë
  pad: [40.0, 100.0]
  mission: [east]
  end: land
- name: D2
  pad: [100.0, 40.0]
  battery: 80.0
  mission: [north, yard]
  heights: [45.0, 45.0]
