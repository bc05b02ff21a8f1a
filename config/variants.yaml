# Scenarios that reuse another's map and missions. Drones not listed start full and unobstructed.
clear: {base: stress, wind: false}
temporary:
  base: stress
  wind: false
  obstructions:
    D1: {kind: temporary, seconds: 18}
    D2: {kind: temporary, seconds: 12}
    D3: {kind: temporary, seconds: 22}
persistent:
  base: stress
  wind: false
  obstructions:
    D1: {kind: persistent}
    D3: {kind: persistent}
ambiguous:
  base: stress
  wind: false
  obstructions:
    D1: {kind: flickering, seconds: 30, phase: 1}
    D2: {kind: flickering, seconds: 40, phase: 5}
    D3: {kind: temporary, seconds: 12}
mixed:
  base: stress
  batteries: {D2: 85, D3: 62}
  obstructions:
    D1: {kind: temporary, seconds: 18}
    D2: {kind: persistent}
    D3: {kind: flickering, seconds: 30, phase: 3}
windy:
  base: stress
  batteries: {D2: 75}
  obstructions:
    D2: {kind: persistent}
low_battery:
  base: stress
  batteries: {D1: 52, D2: 70, D3: 34}
  obstructions:
    D1: {kind: persistent}
jev_outage:
  base: stress
  model_outage: true
  batteries: {D2: 80, D3: 70}
  obstructions:
    D1: {kind: persistent}
    D2: {kind: temporary, seconds: 15}
