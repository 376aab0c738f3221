"""The fitter against lme4 and metafor."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.county_frame import MEASURES, county_measure, read_frame
from reportkit.stats.families import Observations
from reportkit.stats.mixed import fit_mixed


def provider_model(name, data):
    """The observations, each row's unit label and the design."""
    if name == "dutch":
        rows = pd.read_csv(data / "papers/dutch_ivf_2004.csv")
        return Observations("binomial", rows.pregnancies, rows.cycles), rows.clinic, None
    if name == "medpar_case_mix":
        rows = pd.read_csv(data / "providers/medpar_patients.csv", dtype={"provnum": str})
        design = rows[["age80", "type2", "type3"]].to_numpy()
        return Observations("binomial", rows.died, np.ones(len(rows))), rows.provnum, design
    if name == "ny_cabg_2019":
        rows = pd.read_csv(data / "providers/ny_cabg_2010_2019.csv", dtype={"facility_id": str})
        rows = rows[rows.period == 2019]
        expected = rows.cases * rows.expected_rate_pct / 100
        return Observations("poisson", rows.deaths, expected), rows.facility_id, None
    rows = pd.read_csv(data / "providers/cdc_art_under35_2009_2010.csv").query("year == 2010")
    return Observations("binomial", rows.live_births, rows.cycles), rows.clinic_key, None


@pytest.mark.parametrize("name", ["dutch", "medpar_case_mix", "ny_cabg_2019", "cdc_art_2010"])
def test_provider_fits_match_lme4(shared, name):
    observations, labels, design = provider_model(name, shared / "data")
    unit, names = pd.factorize(labels)
    fit = fit_mixed(observations, unit, design)

    values = pd.read_csv(shared / "reference/provider_fits.csv").query("fit == @name").value
    effects = pd.read_csv(shared / "reference/provider_effects.csv", dtype={"unit": str})
    effects = effects[effects.fit == name].set_index("unit").loc[names]
    close = {"rel": 0.005, "abs": 0.001}
    assert fit.converged
    assert fit.unit_variance == pytest.approx(values.iloc[0], rel=0.005)
    assert fit.coefficients == pytest.approx(values.to_numpy()[1:], **close)
    assert fit.unit_modes == pytest.approx(effects["mode"].to_numpy(), **close)
    assert fit.unit_sds == pytest.approx(effects.conditional_sd.to_numpy(), **close)


@pytest.fixture(scope="module")
def county_reference(shared):
    fits = pd.read_csv(shared / "reference/county_2010_fits.csv")
    predictions = pd.read_csv(shared / "reference/county_2010_predictions.csv", dtype={"fips": str})
    return (
        read_frame(shared),
        fits.set_index(["measure", "model", "term"]).value,
        predictions.set_index(["measure", "model", "fips"]).linear_predictor.sort_index(),
    )


@pytest.mark.parametrize("model", ["empty", "demographic"])
@pytest.mark.parametrize("measure", MEASURES)
def test_county_fits_match_lme4_and_metafor(county_reference, measure, model):
    frame, fits, predictions = county_reference
    observations, unit = county_measure(frame, measure)
    design = frame.design[unit] if model == "demographic" else np.empty((len(unit), 0))
    fit = fit_mixed(observations, unit, design, frame.group)

    effects = fit.unit_modes + fit.group_modes[frame.group]
    eta = fit.coefficients[0] + design @ fit.coefficients[1:] + effects[unit]
    expected = predictions[measure, model][frame.table.fips[unit]]
    assert fit.converged
    assert fit.unit_variance == pytest.approx(fits[measure, model, "county_variance"], rel=0.01)
    assert fit.group_variance == pytest.approx(fits[measure, model, "state_variance"], rel=0.01)
    assert np.abs(eta - expected).max() < 0.005
