"""Profiles: what is known of a platform, as a mapping between detection and the person's own.

The TOML files in this folder are the shipped ones. No platform is named in the code.
"""

from rehearsal.shop.profiles.layer import UNUSED, Layer
from rehearsal.shop.profiles.profile import Profile, shipped
from rehearsal.shop.profiles.recognition import Choice, choose, remarks

__all__ = ["UNUSED", "Choice", "Layer", "Profile", "choose", "remarks", "shipped"]
