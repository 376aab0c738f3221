template: rank-change
data: ../../../../shared/data/as_saved/ny_cardiac_by_hospital.csv
where: Procedure=Emergency PCI
unit: Facility ID
name: Hospital Name
period: Year of Hospital Discharge
events: Number of Deaths
trials: Number of Cases
better: lower
noun: hospital
label: mortality
