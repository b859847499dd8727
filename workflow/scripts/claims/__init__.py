"""The papers' claims, as tests on the result tables."""

from claims import goda_claims, mr_dlof_claims, mr_lof_claims, wknnom_claims
from claims.claim import Claim

CLAIMS = [
    each
    for paper in (mr_dlof_claims, mr_lof_claims, wknnom_claims, goda_claims)
    for each in vars(paper).values()
    if isinstance(each, Claim)
]
