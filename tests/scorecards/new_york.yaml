template: scorecard
data: ../../../shared/data/as_saved/ny_cardiac_by_hospital.csv
indicator: Procedure
unit: Facility ID
name: Hospital Name
period: Year of Hospital Discharge
estimate: Risk-Adjusted Mortality Rate
ci_low: Lower Limit of Confidence Interval
ci_high: Upper Limit of Confidence Interval
trials: Number of Cases
per: 100
smoothed: no
better: lower
benchmark: "0000"
title: Risk-adjusted deaths after heart procedures in New York
source: New York State Department of Health
