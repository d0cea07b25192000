"""The ``cluster`` and ``keep`` sections: where jobs run and what they leave."""

from typing import Literal

from htkwrap.recipe.base import Section


class ClusterSettings(Section):
    system: Literal["slurm", "sge", "pbs"]
    """The batch system that starts the workers."""


class KeepSettings(Section):
    models: bool = False
    """Keep every trained model set. Otherwise they are kept up to 200 MB."""
    htk_files: bool = False
    """Keep every HTK job's folder. Otherwise the first job's and those of failed jobs are kept."""
