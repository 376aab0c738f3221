# Simulated: see simulated-districts/generate.py.
template: scorecard
data: simulated-districts/simulated_indicators.csv
shapes: simulated-districts/simulated_island.geojson
simulated: yes
indicator: Indicator
unit: Code
name: District
period: Year
benchmark: ALL

# Each indicator takes these, unless its entry says otherwise.
events: Count
trials: Denominator
better: lower
measures:
  Early deaths: {exposure: Denominator, per: 100000}
  Low birth weight:
  Stillbirths: {per: 1000}
  Children vaccinated: {better: higher}
  Days unwell in a month: {estimate: Value, ci_low: Lower, ci_high: Upper, smoothed: no}

title: Health in the south west of Velmark, an imaginary island
source: Simulated data. The island, its districts and every figure are invented
