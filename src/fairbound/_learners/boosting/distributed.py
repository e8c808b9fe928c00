"""Growing an ensemble on several machines, by LightGBM's data-parallel training.

Each machine builds histograms of its own rows, and LightGBM adds them up over its own sockets, so all the machines grow
the same trees. The loop and its controller run in the client. They see the scores of two bounded samples, one of the
training set and one of the validation set, and every machine has a copy of both.

The bins come from the training sample. LightGBM would take each column's bins from one machine's rows, which need not
be typical of the rest. Its own Dask estimators cannot serve here: they run a whole fit in one call, with no way to
update the multipliers between trees, and they may never return if a worker is lost.
"""

import re
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from fairbound._data import Block, CheckedData, Floats
from fairbound._data.backends.hosts import Hosts, Machine
from fairbound._learners.boosting.binning import binned
from fairbound._learners.boosting.controller import BinnedRows, ControlStep, ScoredRows, Singles, sigmoid
from fairbound._learners.boosting.member import Ensemble, Member, NewMember, Split, shown_scores
from fairbound._learners.encoding.encoder import Layout
from fairbound._learners.trees.lightgbm_trees import lightgbm_module

_MOST_ROWS = 2**31 - 1  # LightGBM counts the rows of all the machines in a 32-bit integer
_CONNECTING = 120  # seconds for the machines to reach each other; LightGBM itself would wait for two hours
_NETWORK_SETTINGS = re.compile(r"^\[(machines|local_listen_port|num_machines): .*\]\n", re.MULTILINE)


class Samples(NamedTuple):
    """Coded samples of the training set and of the validation set."""

    training: Block
    validation: Block


@contextmanager
def on_machines(
    training: list[CheckedData], samples: list[Samples], layout: Layout, unit: float
) -> Iterator[NewMember]:
    """What `boost` needs to grow an ensemble on each of some coded ``training`` sets in turn, where their rows are.

    ``unit`` is a row's mean weight.
    """
    if (n_rows := max(map(len, training))) > _MOST_ROWS:
        raise ValueError(
            f"LightGBM trains on at most {_MOST_ROWS:,} rows, and there are {n_rows:,}. Give a sample of the rows, or "
            "use Linear."
        )
    waiting = zip(training, samples, strict=True)

    def new_member(settings: dict[str, Any], _: Split, error: Floats, least_curvature: float) -> _Together:
        data, own = next(waiting)
        hosts = started.enter_context(data.rows.hosted(_Host))
        hosts.call(_Host.bin, own, layout, unit, settings, error)
        machines = hosts.call(_Host.reserve_port) if len(hosts) > 1 else []
        hosts.call(_Host.connect, machines, error, least_curvature, timeout=_CONNECTING)
        return _Together(hosts)

    try:
        with ExitStack() as started:
            yield new_member
    except (OSError, lightgbm_module().basic.LightGBMError) as error:
        raise ConnectionError(
            f"Training the trees on the cluster failed, and no model was made: {str(error).strip().rstrip('.')}. The "
            "workers must stay up while the trees grow, have memory for their rows, and be able to reach each other "
            "on any TCP port. Check the workers' logs, and fit again."
        ) from error


class _Together:
    """The client's view of the members on all the machines. They change together, and any one can speak for all."""

    def __init__(self, hosts: Hosts["_Host"]) -> None:
        self.hosts = hosts

    def grow(self) -> bool:
        return self._tell("grow")

    def roll_back(self, n_trees: int) -> None:
        self._tell("roll_back", n_trees)

    def start_penalised(self, settings: dict[str, Any], learned: bool) -> int:
        return self._tell("start_penalised", settings, learned)

    def grow_penalised(self, steps: list[ControlStep]) -> bool:
        return self._tell("grow_penalised", steps)

    def training_scores(self) -> Singles:
        return self._ask("training_scores")

    def validation_scores(self) -> Floats:
        return self._ask("validation_scores")

    def validation_loss(self) -> float:
        return self._ask("validation_loss")

    def finished(self, settled: list[ControlStep]) -> Ensemble:
        return self._ask("finished", settled)

    def _tell(self, method: str, *args: Any) -> Any:
        return self.hosts.call(_Host.forward, methodcaller(method, *args))[0]

    def _ask(self, method: str, *args: Any) -> Any:
        return self.hosts.ask_one(_Host.forward, methodcaller(method, *args))


class _Host:
    """One machine's rows, and then its member. The methods are called in the order in which they are written."""

    def __init__(self, blocks: list[Block], machine: Machine) -> None:
        self.blocks, self.machine = blocks, machine
        lightgbm_module()

    def bin(self, samples: Samples, layout: Layout, unit: float, settings: dict[str, Any], error: Floats) -> None:
        self.settings = settings if settings["n_jobs"] > 0 else settings | {"n_jobs": self.machine.n_threads or 0}

        def of(blocks: list[Block], reference: Any) -> BinnedRows:
            code, weight = (np.concatenate([getattr(each, name) for each in blocks]) for name in ("code", "weight"))
            data = binned([each.X for each in blocks], code, weight / unit, error, layout, self.settings, reference)
            return BinnedRows(data, code, weight / unit)

        self.sample = of([samples.training], None)
        self.split = Split(of(self.blocks, self.sample.data), of([samples.validation], self.sample.data))
        self.blocks = []

    def reserve_port(self) -> str:
        """The address for LightGBM to listen on. The port is held until then, so that no other machine is given it."""
        self.reserved = socket.socket()
        self.reserved.bind((self.machine.host, 0))
        return "{}:{}".format(*self.reserved.getsockname())

    def connect(self, machines: list[str], error: Floats, least_curvature: float) -> None:
        network: dict[str, Any] = {}
        if machines:
            with self.reserved:
                network = {"tree_learner": "data", "local_listen_port": self.reserved.getsockname()[1]}
            network |= {"machines": ",".join(machines), "num_machines": len(machines)}
        self.member = _SampledMember(self.settings | network, self.split, error, least_curvature, self.sample)

    def forward(self, method: methodcaller) -> Any:
        return method(self.member)


class _SampledMember(Member):
    """A member that trains on one machine's rows, and reports on the sample that stands for all the training rows."""

    def __init__(
        self, settings: dict[str, Any], split: Split, error: Floats, least_curvature: float, sample: BinnedRows
    ) -> None:
        super().__init__(settings, split, error, least_curvature)
        self.booster.add_valid(sample.data, "sample")
        self.sample = ScoredRows(np.empty(0, np.float32), sample.code, sample.weight.astype(np.float32))
        self.sample_target: Singles = (error < 0)[sample.code].astype(np.float32)

    def training_scores(self) -> Singles:
        return shown_scores(self.booster.eval_valid)[1].astype(np.float32)

    def start_penalised(self, settings: dict[str, Any], learned: bool) -> int:
        n_plain = super().start_penalised(settings, learned)
        self.sample_target = sigmoid(self.first[0]) if learned else self.sample_target
        return n_plain

    def typical(self, own: ScoredRows) -> ScoredRows:
        return self.sample._replace(scores=self.training_scores())

    def finished(self, settled: list[ControlStep]) -> Ensemble:
        """A model must not hold the addresses of the machines that trained it."""
        found = super().finished(settled)
        return found._replace(text=_NETWORK_SETTINGS.sub("", found.text), target=self.sample_target)
