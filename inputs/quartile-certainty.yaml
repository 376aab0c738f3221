template: quartile-certainty
data: simulated-districts/simulated_districts.csv
join: [simulated-districts/simulated_census.csv]
shapes: simulated-districts/simulated_island.geojson
unit: Code
name: District
group: Region
population: Population
measures:
  years_lost:
    label: years of life lost before 75
    data: simulated-districts/simulated_deaths.csv
    age: Age
    events: Deaths
    exposure: Person-years
    better: lower
    weight: 50
    domain: mortality
  poor_health:
    label: adults in poor health
    events: In poor health
    trials: Respondents
    better: lower
    weight: 15
    domain: morbidity
  days_unwell:
    label: days unwell a month
    estimate: Days unwell
    ci_low: Days low
    ci_high: Days high
    family: lognormal
    smoothed: no
    better: lower
    weight: 15
    domain: morbidity
  low_birth_weight:
    label: low birth weight
    events: Low-weight births
    trials: Births
    better: lower
    weight: 20
    domain: morbidity
covariates:
  Percent over 64: {cuts: [13, 18]}
  Setting: {}
noun: district
simulated: yes
title: Health in the districts of an imaginary island
source: Simulated data. The island, its districts and every figure are invented
