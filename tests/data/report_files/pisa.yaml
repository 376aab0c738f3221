template: rank-intervals
data: ../../../../shared/data/as_saved/pisa_2018_export.xls
sheet: Report 1- Table
unit: Jurisdiction
estimate: Average
se: Standard Error
smoothed: no
better: higher
noun: country/countries
label: reading score
