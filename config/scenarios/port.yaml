# A made-up port: a quay below a 25 m hill, a crane, water, a solar field, two shared chargers and two airframes.
version: 1
name: port
loop: true
cruise_altitude: 40
map:
  size: [700, 470]
  origin: {latitude: 54.5, longitude: 3.0, altitude: 0}
  floor: 25
  ceiling: 90
  terrain: {file: port.asc, crs: "EPSG:32631", error: 1}
  fence:
    inclusions: [{file: port.kml, only: Boundary}]
  obstacles:
    - {file: port.kml, only: Obstacles, radius: 2}
  no_landing_areas:
    - {file: port.kml, only: Water}
    - {file: port.kml, only: Solar field, lost_link_may_land: true}
  waypoints:
    West quay: [250, 130]
    East quay: [540, 135]
    Gate: [130, 410]
    Yard: [390, 220]
    Hilltop: [540, 390]
    Panels: [625, 260]
  land_at_waypoints: false
  landing_sites:
    Quay charger: [140, 140]
    Hill charger: [380, 380]
  chargers: [Quay charger, Hill charger]
airframes:
  scout: {speed: 15, climb: 4, descent: 3, hover_drain: 0.15, distance_drain: 0.005, charge_rate: 2}
  lifter: {speed: 9, climb: 2.5, descent: 2, hover_drain: 0.13, distance_drain: 0.006, charge_rate: 1.5}
drones:
  - {name: S1, airframe: scout, pad: [50, 150], mission: [West quay, East quay, Yard]}
  - {name: S2, airframe: scout, pad: [50, 190], battery: 80, mission: [Yard, Panels, Hilltop]}
  - {name: S3, airframe: scout, pad: [50, 230], battery: 60, mission: [Gate, Hilltop, East quay]}
  - {name: S4, airframe: scout, pad: [620, 410], battery: 90, mission: [Panels, East quay, West quay]}
  - {name: L1, airframe: lifter, pad: [100, 260], mission: [Gate, West quay]}
  - {name: L2, airframe: lifter, pad: [290, 400], battery: 70, mission: [Yard, Hilltop]}
