"""Settings of the sample store and model versions."""

from typing import Annotated

from msgspec import Meta

from spamd.config.values import Count, Section, Size, SomeDays


class Training(Section, frozen=True):
    max_samples: Count = 100_000
    """Past this many, a retrain deletes the oldest mail of the larger class."""
    keep_samples_days: SomeDays | None = 730
    """A retrain deletes samples that were added longer ago than this. `off` keeps them."""
    keep_newest_samples: Annotated[int, Meta(ge=0)] = 1000
    """This many of each class outlast `keep_samples_days`, so that a site that stops adding samples keeps its model."""
    keep_versions: Count = 10
    """Model versions kept for rollback: this many each from retrains, the admin's corrections and users'."""
    users_to_agree: Count = 3
    """When this many mail users give similar mail the same label, it holds for everyone."""
    user_corrections_per_day: Count = 50
    """Corrections by one mail user in 24 hours. Past this or any of the next three limits, a correction works for its
    author alone."""
    user_share: Annotated[float, Meta(gt=0, le=1)] = 0.1
    """The part of the store that one mail user may supply. Each may always have one day's corrections in it."""
    all_users_corrections_per_day: Count = 500
    """Corrections by all mail users together in 24 hours, since a client can make up user names."""
    user_sample_size: Size = Size(10 * 2**20)
    """The largest message that a mail user may add."""
