template: rank-intervals
data: ../../../../shared/data/as_saved/chr_2017_virginia.xls
unit: FIPS
name: County
estimate: "% Fair/Poor"
ci_low: Poor or fair health / 95% CI - Low
ci_high: Poor or fair health / 95% CI - High
smoothed: yes
better: lower
noun: county/counties
