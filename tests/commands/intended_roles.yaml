# What an analyst would end up with for each shared table (model-labelled), and how many units
# that ranks. A number under `measures` counts the indicators of a wide table.
cases/adjust_for_a_unit_trait.csv: {unit: unit, outcome: died, units: 20}
cases/count_masked_by_format.xlsx: {unit: Ward, events: Deaths, trials: Patients, units: 5}
cases/countries_and_their_groups.csv: {unit: Country Code, name: Country Name, estimate: Value, ci_low: Low, ci_high: High, units: 5}
cases/county_above_its_districts.csv: {unit: Code, name: Area, estimate: Value, ci_low: Low, ci_high: High, units: 6}
cases/county_named_like_a_nation.csv: {unit: FIPS, name: County, estimate: Rate, ci_low: Low, ci_high: High, units: 10}
cases/flag_letters.tsv: {unit: geo, estimate: value, se: se, units: 4}
cases/fractions_among_rates.csv: {unit: Clinic, estimate: Live birth rate, trials: Cycles, per: 100, units: 5}
cases/margin_under_a_code.csv: {unit: GEO_ID, name: NAME, estimate: X01_001E, margin: X01_001M, ci_level: 0.9, units: 5}
cases/nation_split_by_another_column.csv: {unit: Board, events: InTime, trials: Referred, sum: yes, units: 4}
cases/percent_format.xlsx: {unit: Ward, estimate: Rate, trials: Patients, units: 4}
cases/person_rows_with_gaps.csv: {unit: ward, outcome: died, units: 4}
cases/rate_beside_its_counts.csv: {unit: Area, estimate: Value, ci_low: Lower CI 95.0 limit, ci_high: Upper CI 95.0 limit, units: 4}
cases/rolling_periods.csv: {unit: unit, period: period, events: deaths, trials: cases, units: 8}
cases/same_case_mix.csv: {unit: unit, outcome: died, units: 9}
cases/short_rows.csv: {unit: School, estimate: Score, ci_low: Low, ci_high: High, units: 5}
cases/whole_lines_quoted.csv: {unit: Codice, name: Istituto, events: Decessi, trials: Dimessi, units: 4}
cases/withheld_outlier.csv: {unit: unit, events: deaths, trials: cases, units: 31}
cases/wonder_default_export.txt: {unit: County Code, name: County, events: Deaths, exposure: Population, per: 100000, units: 6}
cases/worded_suppression.csv: {unit: Practice, events: Screened, trials: Eligible, units: 4}
cases/files/age_and_sex.csv: {unit: area, age: "age,sex", events: deaths, exposure: population, standard: weight, units: 8}
cases/files/ages_quoted.csv: {unit: area, age: age, events: deaths, exposure: population, standard: esp2013, units: 6}
cases/files/ages_zero_to_one.csv: {unit: area, age: age, events: deaths, exposure: population, standard: esp2013, units: 6}
cases/files/benchmark_without_id.csv: {unit: Code, name: Council, events: Vaccinated, trials: Children, units: 12}
cases/files/count_and_rate.csv: {unit: Council, events: Number, estimate: "%", per: 100, units: 12}
cases/files/events_in_parts.csv: {unit: trust, events: "late major,late minor", trials: "seen major,seen minor", units: 6}
cases/files/limits_in_rows.csv: {unit: Area, names_from: Measurement, values_from: Value, estimate: Percent, ci_low: Lower 95% limit, ci_high: Upper 95% limit, units: 6}
cases/files/group_written_once.csv: {unit: Code, name: Council, events: Vaccinated, trials: Children, units: 12}
cases/files/limits_in_long_headings.csv: {unit: clinic, measures: 3, units: 12}
cases/files/listed_under_two_networks.csv: {unit: practice, events: vaccinated, trials: children, units: 7}
cases/files/needs_a_row_choice.csv: {unit: Land, measures: 3, where: Delikt=Einbruch, units: 8}
cases/files/overseas.csv: {unit: code, events: deaths, trials: cases, units: 25}
cases/files/pass_rate_and_row_number.csv: {unit: UAI, estimate: Taux de réussite, trials: Nb candidats, per: 100, units: 40}
cases/files/percent_and_denominator.csv: {unit: Code, name: Council, measures: 2, units: 12}
cases/files/polish_cp1250.csv: {unit: area, events: e, trials: n, units: 3}
cases/files/pupil_rows.csv: {unit: School_ID, score: Math_Score, units: 12}
cases/files/school_year_codes.csv: {unit: area, period: time_period, events: absent, trials: pupils, units: 6}
cases/files/sf_table.rds: {unit: ward, events: falls, trials: patients, units: 6}
cases/files/standardised_rate_with_population.csv: {unit: area, events: deaths, exposure: population, estimate: age_standardised_rate_per_100000, units: 6}
cases/files/suppressed_with_no_denominator.csv: {unit: hospital, events: readmissions, trials: discharges, units: 6}
cases/files/whole_with_zero_error.csv: {unit: area, estimate: pct, se: se, units: 7}
cases/files/zero_expected.csv: {unit: hospital, events: observed, expected: expected, units: 6}
cases/files/zero_with_blank_limit.csv: {unit: clinic, estimate: ratio, ci_low: lower, ci_high: upper, units: 10}
cases/files/zones.csv: {unit: code, events: deaths, trials: cases, units: 4}
cases/numbers/falling_national_rate.csv: {unit: hospital, period: year, events: deaths, trials: cases, expected_rate: expected_pct, units: 12}
cases/numbers/gaps_among_deaths.csv: {unit: hospital, outcome: died, units: 12}
cases/privacy/benchmark_split.csv: {unit: area, events: e, trials: n, units: 8}
cases/privacy/count_as_exposure.csv: {unit: hospital, events: still, trials: births, units: 12}
cases/privacy/main_text_in_sheets.csv: {unit: hospital, events: still, trials: births, units: 4}
cases/privacy/outcome_subgroup.csv: {unit: hospital, outcome: died, units: 12}
cases/privacy/parts_and_total.csv: {unit: hospital, events: perinatal, trials: births, units: 12}
cases/privacy/parts_as_percentages.csv: {unit: hospital, measures: 3, units: 12}
cases/privacy/parts_in_an_index.csv: {unit: hospital, events: perinatal, trials: births, units: 12}
cases/privacy/pooled_period.csv: {unit: hospital, period: year, events: deaths, trials: cases, units: 12}
cases/privacy/rate_with_interval.csv: {unit: area, estimate: rate, ci_low: lo, ci_high: hi, exclude: England, units: 8}
cases/privacy/score_subgroup.csv: {unit: hospital, score: stay, units: 12}
cases/privacy/sheet_names_others.csv: {unit: area, score: stay, units: 3}
cases/privacy/telling_notes.csv: {unit: area, events: e, trials: n, units: 5}
data/as_saved/acs_poverty_by_state.csv: {unit: GEO_ID, name: NAME, estimate: S1701_C03_001E, margin: S1701_C03_001M, ci_level: 0.9, units: 52}
data/as_saved/california_cabg_2011_2018.csv: {indicator: Performance Measure, unit: OSHPD ID, name: Hospital, period: Year, events: "# of Adverse Events", trials: "# of Cases", adjusted_rate: Risk-adjusted Rate, units: 130}
data/as_saved/cdc_places_heart_disease.csv: {unit: LocationID, name: LocationName, estimate: Data_Value, ci_low: Low_Confidence_Limit, ci_high: High_Confidence_Limit, where: Data_Value_Type=Age-adjusted prevalence, units: 3076}
data/as_saved/chr_2017_virginia.xls: {template: quartile-certainty}
data/as_saved/chr_2020_virginia.xlsx: {template: quartile-certainty}
data/as_saved/cms_outcome_of_care.csv: {unit: Provider Number, name: Hospital Name, measures: 6, units: 4284}
data/as_saved/duo_exam_results.csv: {unit: VESTIGINGSCODE, name: INSTELLINGSNAAM VESTIGING, measures: 15, where: OPLEIDINGSNAAM=HAVO - C&M, units: 530}
data/as_saved/fingertips_export.csv: {unit: Area Code, name: Area Name, period: Time period, events: Count, exposure: Denominator, per: 100000, where: Category=;Age=All ages, units: 150}
data/as_saved/nci_incidence_by_county.csv: {unit: FIPS, name: State, estimate: "Age-Adjusted Incidence Rate(†) - cases per 100,000", ci_low: "Lower 95% Confidence Interval #5", ci_high: "Upper 95% Confidence Interval #6", units: 1709}
data/as_saved/ny_cardiac_by_hospital.csv: {indicator: Procedure, unit: Facility ID, name: Hospital Name, period: Year of Hospital Discharge, events: Number of Deaths, trials: Number of Cases, expected_rate: Expected Mortality Rate, units: 71}
data/as_saved/pisa_2018_export.xls: {sheet: Report 1- Table, unit: Jurisdiction, estimate: Average, se: Standard Error, units: 36}
data/as_saved/scotland_cancer_waits.csv: {unit: HB, period: Quarter, events: NumberOfEligibleReferralsTreatedWithin62Days, trials: NumberOfEligibleReferrals62DayStandard, where: CancerType=All Cancer Types, sum: yes, units: 14}
data/as_saved/who_obesity.csv: {unit: Country, estimate: 2016mf, units: 191}
data/as_saved/wonder_with_suppressed_cells.txt: {unit: County Code, name: County, events: Deaths, exposure: Population, per: 100000, units: 3147}
data/papers/dutch_ivf_2004.csv: {unit: clinic, events: pregnancies, trials: cycles, units: 13}
data/providers/bugs_surgical.csv: {unit: hospital, events: deaths, trials: operations, units: 12}
data/providers/cdc_art_under35_2005_2012.csv: {unit: clinic, period: year, events: live_births, trials: cycles, units: 648}
data/providers/cdc_art_under35_2009_2010.csv: {unit: clinic_key, period: year, events: live_births, trials: cycles, units: 526}
data/providers/cms_30day_mortality.csv: {indicator: condition, unit: provider_id, name: hospital, estimate: rate_pct, ci_low: lower_pct, ci_high: upper_pct, units: 4257}
data/providers/glasgow_admissions.csv: {unit: zone, name: name, period: year, events: admissions, expected: expected, units: 271}
data/providers/london_exam_pupils.csv: {unit: school, score: exam, units: 64}
data/providers/medpar_patients.csv: {unit: provnum, outcome: died, units: 54}
data/providers/north_west_indicators.csv: {indicator: indicator, unit: area_code, name: area, period: year, estimate: value, ci_low: lower_95, ci_high: upper_95, units: 24}
data/providers/ny_cabg_2010_2019.csv: {unit: facility_id, name: hospital, period: period, events: deaths, trials: cases, expected_rate: expected_rate_pct, units: 41}
data/providers/pisa_2018_oecd.csv: {unit: jurisdiction, estimate: reading_score, se: reading_se, units: 37}
data/providers/uk_bowel_cancer_districts.csv: {unit: district, events: deaths, exposure: population, units: 379}
data/providers/uk_child_heart_1991_95.csv: {unit: hospital, events: deaths, trials: operations, units: 12}
data/sources/chr_2010_national.xlsx: {template: quartile-certainty}
data/sources/chr_2011_demographics.csv: {unit: fips, name: county, events: liquor_store_density.stores, exposure: liquor_store_density.population, units: 3141}
data/sources/hfea_clinics_1995.RData: {unit: Clinic, estimate: p, trials: n, per: 100, units: 52}
data/sources/wonder_deaths_by_age_1999_2010.txt: {unit: County Code, name: County, events: Deaths, exposure: Population, per: 100000, age: Age Group, standard: us2000, units: 3130}
