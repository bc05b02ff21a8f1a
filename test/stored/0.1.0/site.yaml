name: crossing
map:
  size: [300, 300]
  waypoints: {east: [160, 100], north: [100, 160], yard: [150, 150]}
  landing_sites: {spare: [200, 60]}
  wind_zones: [{corners: [[130, 80], [180, 120]], speed_limit: 10, drain_factor: 1.5}]
  origin: {latitude: 47.4, longitude: 8.5, altitude: 400}
  fence:
    inclusions: [{polygon: [[0, 0], [300, 0], [300, 300], [0, 300]]}]
    exclusions: [{centre: [240, 240], radius: 20}]
drones:
  - {name: Zoë, pad: [40, 100], mission: [east], end: land}
  - {name: D2, pad: [100, 40], battery: 80, mission: [north, yard], heights: [45, 45]}
