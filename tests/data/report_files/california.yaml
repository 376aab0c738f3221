template: rank-intervals
data: ../../../../shared/data/as_saved/california_cabg_2011_2018.csv
where: Year=2013;Performance Measure=CABG Operative Mortality
unit: OSHPD ID
name: Hospital
events: "# of Adverse Events"
trials: "# of Cases"
adjusted_rate: Risk-adjusted Rate
better: lower
noun: hospital
label: operative mortality
