"""The ``cluster`` and ``keep`` sections: where jobs run and what they leave."""

from typing import Literal

from pydantic import Field

from htkwrap.recipe.base import Section

_WORD = r"^[\w.@:+/-]+$"  # these values go into a job script, so they hold nothing that a shell would run


class ClusterSettings(Section):
    system: Literal["slurm", "sge", "pbs"]
    """The batch system that starts the workers."""
    interface: str = Field(pattern=_WORD)
    """The network interface on which the compute nodes reach this machine, such as `ib0` or `eth0`."""
    jobs: int = Field(4, ge=1, le=1000)
    """Batch jobs to submit."""
    cores: int = Field(1, ge=1, le=1024)
    """Cores of each batch job. Each runs one worker."""
    memory_gb: float = Field(2, ge=0.5, le=1024)
    """Memory to request for each core, in gigabytes."""
    minutes: int = Field(240, ge=1, le=100_000)
    """Time limit of each batch job. What was running when it ran out goes to the other workers."""
    queue: str | None = Field(None, pattern=_WORD)
    """The queue or partition."""
    account: str | None = Field(None, pattern=_WORD)
    """The account or project to charge."""
    parallel_environment: str = Field("smp", pattern=_WORD)
    """SGE's parallel environment, used with more than one core."""


class KeepSettings(Section):
    models: bool = False
    """Keep every trained model set. Otherwise they are kept up to 200 MB."""
    htk_files: bool = False
    """Keep every HTK job's folder. Otherwise the first job's and those of up to 100 failed jobs are kept."""
