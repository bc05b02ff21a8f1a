# What a model is asked. To vary it, pass a file with only your changes: --set questions=FILE
version: 1
maneuver: Choose this drone's next action. Stay clear of traffic, keep enough battery to land, finish the mission.
forecasts:
  disruption:
    type: score
    when: on_mission
    instructions: How much do the corridor, the battery and the wind disrupt this drone's mission?
    criteria:
      - Nothing hinders the mission
      - Wind slows the drone, and the route stays open
      - A blockage forces a wait or a detour
      - The battery may not last the mission
      - The mission must be abandoned now
  persistent_blockage:
    type: noul
    when: on_mission
    instructions: Do corridor.readings show a blockage that will last?
    criteria:
      "true": They are steadily blocked
      "false": They are clear, clearing, or there are none
  traffic_conflict:
    type: noul
    when: traffic
    instructions: >-
      Within 10 seconds, will this drone come within {horizontal_m} m horizontally and {vertical_m} m vertically
      of a drone in traffic?
    criteria:
      "true": It will, if neither acts
      "false": They stay farther apart
  collision_risk:
    type: score
    when: traffic
    instructions: How near is a collision with any drone in traffic?
    criteria:
      - No drone is closing on this one
      - A drone is closing, on another level or over 10 seconds from contact
      - A drone on this level is 6 to 10 seconds from contact
      - A drone on this level is 3 to 6 seconds from contact
      - A drone on this level is under 3 seconds from contact
# An action's sentence may be replaced too. {usual} stands for the one that it would have had:
# actions:
#   HOLD: "{usual}. Choose this only when nothing else is safe"
