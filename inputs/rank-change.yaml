template: rank-change
data: nc-sids/nc_sids.csv
unit: fips
name: county
period: period
events: deaths
trials: births
per: 1000
better: lower
noun: county
label: rate of sudden infant death
title: Sudden infant deaths in North Carolina's counties
source: >-
  Deaths and live births in 1974-78 and 1979-84, from Cressie, Statistics for Spatial Data (1993),
  as distributed with libpysal
