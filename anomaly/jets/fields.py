"""The fields that particles have in this package's arrays."""

DIRECTION = ("pt", "eta", "phi")
CONSTITUENT_FIELDS = (*DIRECTION, "hadFraction")

#: The fields that tracks may lack.
CHARGE_FIELDS = ("charge",)
IMPACT_FIELDS = ("dxy", "dxyErr")
TRACK_EXTRAS = (*CHARGE_FIELDS, *IMPACT_FIELDS)
TRACK_FIELDS = (*DIRECTION, *TRACK_EXTRAS)
