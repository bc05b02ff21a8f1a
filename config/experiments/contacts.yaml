# Twenty drones across 50 fields of contacts. Keep these seeds out of any tuning.
version: 1
name: contacts
scenarios: [contacts]
seeds: 9101-9150
settings: {minutes: 15, drones: 20}
arms:
  ours: {}
  rules only: {model: none}
  hostile: {model: hostile}
  ours on px4: {vehicle: px4}
  no avoidance: {model: none, backstop: off}
