template: rank-intervals
data: ../../../../shared/data/as_saved/who_obesity.csv
unit: Country
estimate: 2015 Both sexes
smoothed: yes
better: lower
noun: country/countries
label: adult obesity (%)
