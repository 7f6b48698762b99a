"""PINS (Nguyen et al. 2017), from the package PINSPlus."""

from dataclasses import replace

from omiparity.adapters.methods._common.cluster_counts import K_MAX, check_k, optional_k
from omiparity.adapters.r.reference import RMethod
from omiparity.adapters.spec import Gives, Param, Spec, Takes

PINS = Spec(
    name="pins",
    summary="The clusters that best withstand added noise, merged across views",
    gives=Gives.LABELS,
    params=(
        optional_k("PINS chooses it, and may split clusters in a second stage", minimum=2),
        replace(K_MAX, doc="The largest k that is tried in one view.", r_name="kMax"),
        Param("iter_max", int, 200, "Most perturbations for each k.", r_name="iterMax", minimum=20),
    ),
    takes=(Takes.VIEWS, Takes.OBSERVATIONS),
    chooses_k=True,
    random=True,
    check=check_k,
)

METHODS = (RMethod(PINS, "PINSPlus::SubtypingOmicsData", __file__),)
