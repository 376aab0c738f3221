template: quartile-certainty
data: chr_2010_national.xlsx
join: [chr_2011_demographics.csv, nchs_urban_rural.xlsx]
measures:
  premature_death: # takes the place of the workbook's own figure, as in the paper
    data: wonder_deaths_by_age_1999_2010.txt
    age: Age Group
    events: Deaths
    exposure: Population
    thin: 0.25 # the file pools twelve years, and the paper had three
    better: lower
    source: CDC WONDER, Compressed Mortality, 1999-2010, thinned at random to three years' worth
covariates: # the paper's categories
  demographics.percent_african_american: {cuts: [6, 40], label: "% African American"}
  demographics.percent_asian: {cuts: [6, 40], label: "% Asian"}
  demographics.percent_american_indianover_alaskan_native:
    {cuts: [6, 40], label: "% American Indian"}
  demographics.percent_hispanic: {cuts: [6, 40], label: "% Latino"}
  demographics.percent_female: {cuts: [45, 50, 55], label: "% female"}
  demographics.percent_lt_18: {cuts: [20, 23.5, 27], label: "% under 18"}
  demographics.percent_65_and_over: {cuts: [10, 15, 20], label: "% over 64"}
  2006 code:
    cuts: [3, 6]
    levels: [Large metropolitan, Small metropolitan, Rural]
    label: Urbanisation
method: published
include: [how-sure-is-each-rank, covariates, missing-data, how-well-the-model-fits]
title: "How certain are US county health rankings? Athens and others (2013), reproduced"
source: >-
  County Health Rankings 2010 and 2011, University of Wisconsin Population Health Institute;
  CDC WONDER; National Center for Health Statistics
