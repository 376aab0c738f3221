"""What a report's audit edition has not worked out again."""

from reportkit.blocks import Prose
from reportkit.present.about import Report, indicators_of, ranking_of
from reportkit.present.audit.review import Review
from reportkit.present.terms import terms_of
from reportkit.ranks.change.result import RankChange
from reportkit.ranks.index import IndexRanking


def on_trust(report: Report) -> Prose:
    """Return each part of this report that no cell repeats, with where it is validated."""
    is_index, change = isinstance(report, IndexRanking), isinstance(report, RankChange) and report
    cases = [] if is_index else Review(report).cases
    posteriors = [each.posterior for each in map(ranking_of, indicators_of(report).values())]
    facts = {
        "index": is_index,
        "change": change and {"modelled": bool(change.model), "trends": bool(change.series)},
        "skipped": change and len(cases) < len(change.panel.periods),
        "several": len(cases) > 1,
        "approaches": {posterior.approach for posterior in posteriors},
        "borrowed": any(posterior.borrowing for posterior in posteriors),
        "smoothed": any(case.settings.smoothed for case in cases),
        "ranges": any(c.evidence.hidden.any() or c.evidence.measure.is_coarse for c in cases),
        "case_mix": any(c.evidence.adjustment or c.settings.cluster for c in cases),
        "derived": any(c.settings.age or c.settings.score for c in cases),
        "worked_back": any("blur" in case.evidence.units for case in cases),
        "coefficients": any(case.prior and case.prior.effect for case in cases),
        "overdispersion": any(case.outliers and case.outliers.latest.spread for case in cases),
        "peers": any(case.settings.peers for case in cases),
        "previous": any(case.settings.previous for case in cases),
        "history": any(case.outliers and len(case.outliers.periods) > 1 for case in cases),
    }
    return Prose(paragraphs=terms_of(report).paragraphs("audit.on-trust", **facts), style="list")
