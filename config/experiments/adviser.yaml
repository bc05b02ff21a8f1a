# The scripted adviser, off and at four thresholds. With the backstop off, the model's choices alone avoid the contacts.
version: 1
name: adviser
scenarios: [contacts]
seeds: 8001-8020
settings: {minutes: 15, drones: 10}
arms:
  adviser off: {}
  below 0.2: {adviser: scripted, advice.threshold: 0.2}
  below 0.4: {adviser: scripted, advice.threshold: 0.4}
  below 0.6: {adviser: scripted, advice.threshold: 0.6}
  below 0.9: {adviser: scripted, advice.threshold: 0.9}
  no backstop, adviser off: {backstop: off}
  no backstop, below 0.2: {backstop: off, adviser: scripted, advice.threshold: 0.2}
  no backstop, below 0.4: {backstop: off, adviser: scripted, advice.threshold: 0.4}
  no backstop, below 0.6: {backstop: off, adviser: scripted, advice.threshold: 0.6}
  no backstop, below 0.9: {backstop: off, adviser: scripted, advice.threshold: 0.9}
