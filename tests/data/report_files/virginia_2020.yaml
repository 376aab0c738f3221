template: rank-intervals
data: ../../../../shared/data/as_saved/chr_2020_virginia.xlsx
sheet: Ranked Measure Data
unit: FIPS
name: County
estimate: Years of Potential Life Lost Rate
ci_low: Premature death / 95% CI - Low
ci_high: Premature death / 95% CI - High
smoothed: no
better: lower
noun: county/counties
