"""A saved lip-reader's choice of AAM for a new clip: one that it has stored, or one made from the clip itself."""

import logging
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from htkwrap.corpus.records import Features
from htkwrap.errors import HtkwrapError
from htkwrap.formats.video import VideoError, read_frames
from htkwrap.frontends.aam.building import build_tracking_model
from htkwrap.frontends.aam.clips import Track, track_clip, usable_features
from htkwrap.frontends.aam.features import build_feature_model
from htkwrap.frontends.aam.labelling import TooFewFaces, labelled_frames
from htkwrap.frontends.aam.landmarker import dlib_landmarker
from htkwrap.frontends.aam.model import Aam
from htkwrap.frontends.aam.tracking import RETRY_RESIDUAL, Follower
from htkwrap.recipe.aam import AamSettings

_TRIED_FRAMES = (0, 15, 30)  # some clips open with blank frames
_LOG = logging.getLogger("htkwrap")


def features_of_any_face(
    aams: Sequence[Aam], clip: Path, settings: AamSettings, frame_rate: float, folder_rate: float
) -> Features:
    """The clip's features, tracked with the stored AAM that fits it best. Raises VideoError.

    If none fits and the features are in the common space, a new AAM is built from frames of the clip. If those can't
    be labelled, the stored AAM's track is judged as usual. Several ``aams`` must all be in the common space.
    """
    aam = _likeliest(aams, clip)
    track, measurements = track_clip(aam, clip)
    if aam.features.is_common and not _fits(track, settings):
        try:
            own = _labelled_anew(clip, settings)
        except HtkwrapError as error:
            if isinstance(error, VideoError):
                raise
            if not isinstance(error, TooFewFaces) and track.residuals.min() > settings.lost_residual:
                raise VideoError(clip, f"shows no face that the model knows. {str(error).rstrip('.')}") from None
        else:
            aam, (track, measurements) = own, track_clip(own, clip)
            _LOG.warning(
                "%s: no stored AAM fits this face, so it was tracked from model-labelled frames of the clip.", clip
            )
    return usable_features(aam, clip, track, measurements, settings, frame_rate, folder_rate)


def _likeliest(aams: Sequence[Aam], clip: Path) -> Aam:
    if len(aams) == 1:
        return aams[0]
    frames = enumerate(islice(read_frames(clip), max(_TRIED_FRAMES) + 1))
    pictures = [frame.grey() for index, frame in frames if index in _TRIED_FRAMES]

    def unexplained(aam: Aam) -> float:
        return min(residual for _, residual in map(Follower(aam.tracking), pictures)) * aam.tracking.usual_residual

    return min(aams, key=unexplained)


def _fits(track: Track, settings: AamSettings) -> bool:
    """A known face fits well in a good part of any clip, even if it is hidden in the rest."""
    return bool(np.quantile(track.residuals, 0.25) <= min(RETRY_RESIDUAL, settings.lost_residual))


def _labelled_anew(clip: Path, settings: AamSettings) -> Aam:
    frames = labelled_frames(clip, dlib_landmarker())
    tracking = build_tracking_model(frames)
    return Aam(tracking, build_feature_model(frames, tracking, settings.model_copy(update={"lip_points": ()})))
