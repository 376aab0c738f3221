template: rank-intervals
data: ../../../../shared/data/as_saved/ny_cardiac_by_hospital.csv
where: Procedure=CABG;Year of Hospital Discharge=2019
unit: Facility ID
name: Hospital Name
events: Number of Deaths
trials: Number of Cases
expected_rate: Expected Mortality Rate
better: lower
noun: hospital
label: mortality
