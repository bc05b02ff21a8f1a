# Real vehicles, for `up SCENARIO --link mavlink --fleet FILE`. Copy it and put in your own figures.
version: 1
origin: {latitude: 47.397742, longitude: 8.545594, altitude: 488}  # the scenario's 0, 0; altitude of the lowest pad
energy:
  hover_drain: 0.085  # per cent a second: 100 / the seconds that a full battery hovers, with your payload
  distance_drain: 0.002  # per cent a metre, on top
vehicles:  # one for each drone of the scenario, by name
  - {name: D1, system_id: 1, url: "udpin://127.0.0.1:14540"}
  - {name: D2, system_id: 2, url: "udpin://127.0.0.1:14541"}
  - {name: D3, system_id: 3, url: "udpin://127.0.0.1:14542", pad_height: 1.5}  # metres above the origin; default 0
