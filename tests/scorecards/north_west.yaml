template: scorecard
data: ../../../shared/data/providers/north_west_indicators.csv
shapes: ../../../shared/data/providers/north_west_and_wales.geojson
indicator: indicator
unit: area_code
name: area
period: year
where: year<=2022
# Three indicators are standardised, so their counts do not give their values.
estimate: value
ci_low: lower_95
ci_high: upper_95
smoothed: no
better: lower
benchmark: E92000001
measures:
  Alcohol-related deaths: {per: 100000}
  Admissions for falls, 65 and over: {per: 100000}
  Emergency readmissions within 30 days: {per: 100}
  Conceptions under 18: {per: 1000}
  Smoking at delivery: {per: 100}
  Physically inactive adults: {per: 100}
noun: council
title: Health in the North West of England, 2022
source: Office for Health Improvement and Disparities. Crown copyright
