# Three pads at different heights; every mission crosses a ridge, and two have a tower on their line.
name: ridge
cruise_altitude: 25
map:
  size: [300, 160]
  floor: 15
  ceiling: 70
  clearance: 8
  terrain:
    corner: [-100, -80]
    spacing: 80
    heights:
      - [0, 0, 4, 30, 6, 2, 2]
      - [0, 0, 4, 30, 6, 2, 2]
      - [6, 6, 9, 34, 9, 6, 6]
      - [12, 12, 14, 30, 12, 10, 10]
      - [12, 12, 14, 30, 12, 10, 10]
  obstacles:
    - {centre: [215, 45], radius: 4, top: 110}
  waypoints: {South: [270, 55], Middle: [270, 30], North: [270, 140]}
energy: {hover_drain: 0.15, distance_drain: 0.005}
airframes:
  heavy: {speed: 9, climb: 3, descent: 2}
drones:
  - {name: D1, pad: [0, 0], mission: [South]}
  - {name: D2, pad: [0, 80], mission: [Middle]}
  - {name: D3, pad: [0, 160], mission: [North], airframe: heavy}
