template: rank-intervals
data: hfea_clinics_1995.RData
unit: Clinic
estimate: p
trials: n
per: 100
# Our copy swaps the labels of two clinics with the same rate, and garbles one of them.
rename:
  Newham General: St Mary’s Hospital
  HospitalSt Mary’s Hospital: Newham General
better: higher
method: published
include: [how-sure-is-each-rank, how-much-the-method-matters]
target: 14 # the national average, as the paper draws it
focus: [Bourne Hall Clinic, Newham General, Southmead General, King’s College Hospital]
noun: clinic
label: adjusted live birth rate
title: "UK IVF clinics, 1994-95: the rank intervals paper reproduced"
source: >-
  Human Fertilisation and Embryology Authority, April 1994 to March 1995, as transcribed in the
  R package bayesianBiostatUZH
