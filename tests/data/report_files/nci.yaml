template: rank-intervals
data: ../../../../shared/data/as_saved/nci_incidence_by_county.csv
unit: FIPS
name: State
estimate: "#4"
ci_low: "#5"
ci_high: "#6"
smoothed: no
better: lower
label: kidney cancer incidence per 100,000 men
noun: county/counties
