# The roles that each shared table calls for (model-labelled), and those it leaves to the analyst.
cases/adjust_for_a_unit_trait.csv: {unit: unit, outcome: died}
cases/count_masked_by_format.xlsx: {unit: Ward, events: Deaths, trials: Patients}
cases/countries_and_their_groups.csv: {unit: Country Code, name: Country Name, estimate: Value, ci_low: Low, ci_high: High}
cases/county_above_its_districts.csv: {unit: Code, name: Area, estimate: Value, ci_low: Low, ci_high: High}
cases/county_named_like_a_nation.csv: {unit: FIPS, name: County, estimate: Rate, ci_low: Low, ci_high: High}
cases/flag_letters.tsv: {unit: geo, estimate: value, se: se}
cases/fractions_among_rates.csv: {unit: Clinic, estimate: Live birth rate, trials: Cycles}
cases/margin_under_a_code.csv: {unit: GEO_ID, name: NAME, estimate: X01_001E, margin: X01_001M, ci_level: 0.9}
cases/nation_split_by_another_column.csv: {unit: Board, blank: where events trials}
cases/percent_format.xlsx: {unit: Ward, estimate: Rate, trials: Patients}
cases/person_rows_with_gaps.csv: {unit: ward, outcome: died}
cases/rate_beside_its_counts.csv: {unit: Area, estimate: Value, ci_low: Lower CI 95.0 limit, ci_high: Upper CI 95.0 limit}
cases/rolling_periods.csv: {unit: unit, events: deaths, trials: cases, blank: where}
cases/same_case_mix.csv: {unit: unit, outcome: died}
cases/short_rows.csv: {unit: Id, name: School, estimate: Score, ci_low: Low, ci_high: High}
cases/whole_lines_quoted.csv: {unit: Codice, name: Istituto, blank: events trials}
cases/withheld_outlier.csv: {unit: unit, events: deaths, trials: cases}
cases/wonder_default_export.txt: {unit: County Code, name: County, events: Deaths, exposure: Population, per: 100000}
cases/worded_suppression.csv: {unit: Practice, events: Screened, trials: Eligible}
data/as_saved/acs_poverty_by_state.csv: {unit: GEO_ID, name: NAME, ci_level: 0.9, blank: estimate margin}
data/as_saved/california_cabg_2011_2018.csv: {template: scorecard, indicator: Performance Measure, unit: OSHPD ID, name: Hospital, period: Year, events: "# of Adverse Events", trials: "# of Cases", adjusted_rate: Risk-adjusted Rate, measures: 6}
data/as_saved/cdc_places_heart_disease.csv: {unit: LocationID, name: LocationName, estimate: Data_Value, ci_low: Low_Confidence_Limit, ci_high: High_Confidence_Limit, blank: where}
data/as_saved/chr_2017_virginia.xls: {template: quartile-certainty}
data/as_saved/chr_2020_virginia.xlsx: {template: quartile-certainty}
data/as_saved/cms_outcome_of_care.csv: {template: scorecard, unit: Provider Number, name: Hospital Name, measures: 6}
data/as_saved/duo_exam_results.csv: {blank: unit events trials}
data/as_saved/fingertips_export.csv: {unit: Area Code, name: Area Name, events: Count, exposure: Denominator, per: 100000, blank: where}
data/as_saved/nci_incidence_by_county.csv: {unit: FIPS, name: State, estimate: "Age-Adjusted Incidence Rate(†) - cases per 100,000", ci_low: "Lower 95% Confidence Interval #5", ci_high: "Upper 95% Confidence Interval #6"}
data/as_saved/ny_cardiac_by_hospital.csv: {template: scorecard, indicator: Procedure, unit: Facility ID, name: Hospital Name, period: Year of Hospital Discharge, events: Number of Deaths, trials: Number of Cases, expected_rate: Expected Mortality Rate, measures: 6}
data/as_saved/pisa_2018_export.xls: {unit: Jurisdiction, estimate: Average, se: Standard Error, blank: sheet}
data/as_saved/scotland_cancer_waits.csv: {blank: unit events trials}
data/as_saved/who_obesity.csv: {unit: Country, blank: estimate}
data/as_saved/wonder_with_suppressed_cells.txt: {unit: County Code, name: County, events: Deaths, exposure: Population, per: 100000}
data/papers/dutch_ivf_2004.csv: {unit: clinic, events: pregnancies, trials: cycles}
data/providers/bugs_surgical.csv: {unit: hospital, events: deaths, trials: operations}
data/providers/cdc_art_under35_2005_2012.csv: {unit: clinic, events: live_births, trials: cycles, blank: where}
data/providers/cdc_art_under35_2009_2010.csv: {template: rank-change, unit: clinic_key, name: clinic, period: year, events: live_births, trials: cycles}
data/providers/cms_30day_mortality.csv: {template: scorecard, indicator: condition, unit: provider_id, name: hospital, estimate: rate_pct, ci_low: lower_pct, ci_high: upper_pct, measures: 3}
data/providers/glasgow_admissions.csv: {unit: zone, name: name, events: admissions, expected: expected, blank: where}
data/providers/medpar_patients.csv: {unit: provnum, outcome: died}
data/providers/north_west_indicators.csv: {template: scorecard, indicator: indicator, unit: area_code, name: area, period: year, estimate: value, ci_low: lower_95, ci_high: upper_95, measures: 6}
data/providers/ny_cabg_2010_2019.csv: {unit: facility_id, name: hospital, events: deaths, trials: cases, expected_rate: expected_rate_pct, blank: where}
data/providers/pisa_2018_oecd.csv: {template: scorecard, unit: jurisdiction, measures: 3}
data/providers/uk_bowel_cancer_districts.csv: {unit: district, events: deaths, exposure: population}
data/providers/uk_child_heart_1991_95.csv: {unit: hospital, trials: operations, blank: events}
data/sources/chr_2010_national.xlsx: {template: quartile-certainty}
data/sources/chr_2011_demographics.csv: {unit: fips, name: county, blank: events exposure}
data/sources/hfea_clinics_1995.RData: {unit: Clinic, estimate: p, trials: n, blank: per}
data/sources/nchs_urban_rural.xlsx: {unit: FIPS code, name: County name, blank: events trials}
data/sources/wonder_deaths_by_age_1999_2010.txt: {unit: County Code, name: County, events: Deaths, exposure: Population, per: 100000, age: Age Group, blank: standard}
