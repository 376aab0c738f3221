template: expected-rank
data: ../../../../shared/data/as_saved/fingertips_export.csv
where: Time period=2017
unit: Area Code
name: Area Name
events: Count
exposure: Denominator
better: lower
noun: area
label: campylobacter incidence
per: 100000
