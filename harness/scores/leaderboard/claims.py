"""Which standings name a leader. One level of 5% covers every score and track of a study."""

from collections.abc import Sequence
from dataclasses import dataclass

from omiparity.core.results import NoLead
from omiparity.scores.leaderboard.standing import Hurdle, Standing

LEVEL = 0.05
# The first score, which is survival where there is any. With this, six cohorts can show a lead.
_FIRST_SHARE = 2 / 3


@dataclass(eq=False)
class Claim:
    """That the best method of a `standing` leads: overall, or in one `cohort` alone.

    Attributes
    ----------
    share : float
        Its part of the level. With none it is not tested, and `untested` says why.
    factor : float
        What Holm's procedure multiplies its p-value by.
    """

    standing: Standing
    share: float
    cohort: str | None = None
    untested: NoLead | None = None
    factor: float = 1.0

    def corrected(self, hurdle: Hurdle) -> float | None:
        """For the choice of the best method, and for the study's other claims."""
        if not self.share:
            return None
        factor = 1.0 if hurdle.kind == NoLead.OWN_TEST else self.factor
        return min(self.standing.after_choice(hurdle) * factor, 1.0)

    @property
    def pvalue(self) -> float | None:
        return max(filter(None, map(self.corrected, self.standing.hurdles)), default=None)

    @property
    def holds(self) -> bool:
        return self.pvalue is not None and self.reason is None

    @property
    def obstacle(self) -> Hurdle | None:
        """The worst of the hurdles that it fails, of the first kind that it fails."""
        failed = [one for one in self.standing.hurdles if (self.corrected(one) or 0) > LEVEL]
        alike = (one for one in failed if one.kind == failed[0].kind)
        return max(alike, key=lambda one: one.pvalue, default=None)

    @property
    def reason(self) -> NoLead | None:
        if self.untested:
            return self.untested
        if self.obstacle:
            return self.obstacle.kind
        return NoLead.FOLLOW_UP if self.standing.rests_on_follow_up else None


def judge_claims(standings: Sequence[Standing]) -> list[Claim]:
    """A claim for each standing. Where cohorts are too few to show a lead, also one for each."""
    claims = []
    for standing, share in zip(standings, _shares(standings), strict=True):
        if not share:
            claims.append(Claim(standing, 0.0, untested=standing.untested))
        elif standing.smallest_pvalue <= LEVEL * share:
            claims.append(Claim(standing, share))
        else:
            claims.append(Claim(standing, 0.0, untested=NoLead.FEW_COHORTS))
            parts = {name: one for name, one in standing.by_cohort().items() if not one.untested}
            claims += [Claim(one, share / len(parts), name) for name, one in parts.items()]
    _step_down([one for one in claims if one.share])
    return claims


def _shares(standings: Sequence[Standing]) -> list[float]:
    tested = [one for one in standings if not one.untested]
    first = [one for one in tested if one.column is tested[0].column]
    others = [one for one in tested if one not in first]
    shares = {one: (_FIRST_SHARE if others else 1) / len(first) for one in first}
    shares |= {one: (1 - _FIRST_SHARE) / len(others) for one in others}
    return [shares.get(one, 0.0) for one in standings]


def _step_down(claims: list[Claim]) -> None:
    """Holm's weighted procedure: a claim that holds leaves its share to the others."""
    remaining, largest = sum(one.share for one in claims), 0.0
    for claim in sorted(claims, key=lambda one: one.standing.pvalue / one.share):
        claim.factor = max(remaining / claim.share, largest / claim.standing.pvalue)
        if (corrected := claim.standing.pvalue * claim.factor) <= LEVEL:
            remaining, largest = remaining - claim.share, corrected
