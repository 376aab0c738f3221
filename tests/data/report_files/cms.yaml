template: rank-intervals
data: ../../../../shared/data/as_saved/cms_outcome_of_care.csv
unit: Provider Number
name: Hospital Name
group: State
estimate: Hospital 30-Day Death (Mortality) Rates from Heart Attack
ci_low: "#13"
ci_high: "#14"
smoothed: yes
better: lower
noun: hospital
label: 30-day mortality after a heart attack (%)
