"""What every study's page says if its models had the sound."""

from dataclasses import replace

from htkwrap.experiment.run_tables import RunTables
from htkwrap.report.page import Page

_HEARD = {"audio": "the sound alone", "both": "the sound as well as the pictures"}


def with_sound(page: Page, run: RunTables) -> Page:
    """Add it to the finding, so that the scores are not taken for those of lip-reading."""
    if run.streams not in _HEARD:
        return page
    snr_db = run.recipe["audio"]["snr_db"]
    noise = "" if snr_db is None else f", at a signal-to-noise ratio of {snr_db:g} dB".replace(" -", " −")
    return replace(page, finding=f"{page.finding} The models had {_HEARD[run.streams]}{noise}.")
