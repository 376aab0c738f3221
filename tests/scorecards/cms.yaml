template: scorecard
data: ../../../shared/data/as_saved/cms_outcome_of_care.csv
unit: Provider Number
name: Hospital Name
group: State
smoothed: yes
better: lower
per: 100
# The file has no national row. Each target is the national rate that its own verdicts imply.
measures:
  Heart attack deaths:
    {estimate: "#11", ci_low: "#13", ci_high: "#14", trials: "#15", target: 15.5}
  Heart failure deaths:
    {estimate: "#17", ci_low: "#19", ci_high: "#20", trials: "#21", target: 11.6}
  Pneumonia deaths:
    {estimate: "#23", ci_low: "#25", ci_high: "#26", trials: "#27", target: 12.0}
  Heart attack readmissions:
    {estimate: "#29", ci_low: "#31", ci_high: "#32", trials: "#33", target: 19.7}
  Heart failure readmissions:
    {estimate: "#35", ci_low: "#37", ci_high: "#38", trials: "#39", target: 24.7}
  Pneumonia readmissions:
    {estimate: "#41", ci_low: "#43", ci_high: "#44", trials: "#45", target: 18.5}
title: Deaths and readmissions within 30 days at US hospitals
source: Centers for Medicare & Medicaid Services, Hospital Compare
