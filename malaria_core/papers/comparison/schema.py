"""What a comparison holds, as named records. `comparison.json` is a `Comparison`."""

from pydantic import BaseModel

from malaria_core.papers.registry import SHIPPED, History, Precision

Counts = dict[str, dict[str, int]]
"""For each split, the number of cells of each class."""


class Figures(BaseModel):
    """Shares from 0 to 1. A figure is None where the data leave it undefined."""

    intervals: dict[str, list[float] | None]
    """The 95% interval of each figure, under the figure's name."""


class CellFigures(Figures):
    """Parasite or not, on ready-cut cells."""

    accuracy: float
    sensitivity: float | None
    specificity: float | None
    ppv: float | None
    npv: float | None
    f1: float | None
    kappa: float | None
    auc: float | None
    errors: int
    confusion: list[list[int]]
    """Rows are the labels, and columns the calls."""


class ClassFigures(Figures):
    """Over any number of classes."""

    accuracy: float
    macro_f1: float | None
    kappa: float | None
    confusion: list[list[int]]


class FieldFigures(Figures):
    """On the cells of whole fields."""

    shown: float
    called: float
    needless: float
    false_alarms: float | None
    missed: list[int]
    """The parasites that no person sees, for each of the comparison's `review_shares`."""


class Curve(BaseModel):
    """Points to plot."""

    x: list[float]
    y: list[float]


class Curves(BaseModel):
    """A model's curves on ready-cut cells."""

    roc: Curve
    precision_recall: Curve
    calibration: Curve


class Costs(BaseModel):
    """What a model costs for one cell. None is not measured, or does not apply."""

    parameters: int | None = None
    flops: int | None = None
    megabytes: float | None = None
    inference_ms: float | None = None


class Named(BaseModel):
    """What every row starts with. Models are ranked only within a group, being trained alike."""

    name: str
    title: str
    group: str


class Row(Costs, CellFigures, Named):
    """One model at the task of detection."""

    identity: str | None = None
    """Of the shipped model, when it was measured."""
    input_size: int
    training_data: str
    train_cells: int
    training_seconds: float | None
    """Of processor time."""
    pretrained: bool
    published: dict[str, float | None]
    fields: FieldFigures
    history: History
    curves: Curves


class Spread(BaseModel):
    """Of the accuracies over repeated splits."""

    worst: float
    best: float
    mean: float
    deviation: float
    median: float
    mode: float


class StageRow(ClassFigures, Named):
    """One model at the task of staging. The shipped model has no repeated splits."""

    published: float | None = None
    repeated: list[float] = []
    spread: Spread | None = None


class RankTests(BaseModel):
    """Whether models differ over repeated splits."""

    mean_ranks: dict[str, float]
    friedman_statistic: float
    friedman_p: float
    critical_difference: float
    nemenyi_p: list[list[float]]


class Stages(RankTests):
    """Paper D's task."""

    classes: list[str]
    models: list[StageRow]


class Ablation(BaseModel):
    """A figure for each seed, with and without one change."""

    change: str
    name: str
    figure: str
    usual: list[float]
    changed: list[float]


class SideRun(BaseModel):
    """A model that was fitted outside the protocol, on the same test cells."""

    name: str
    train_cells: int
    accuracy: float
    errors: int


class SmallModel(BaseModel):
    """A paper's network that lies beside the comparison, so that a page can run it."""

    size: int
    sha256: dict[str, str]
    """By the suffix of its file."""
    run: SideRun | None = None
    """What these very weights were fitted on, and scored."""


class Data(BaseModel):
    """How many cells the comparison rests on."""

    detection: Counts
    stages: Counts
    test_patients: int
    field_parasites: int
    field_others: int
    field_clean: int


class Protocol(BaseModel, frozen=True):
    """The sizes of the measurement."""

    size: int = 64
    epochs: int = 15
    batch: int = 64
    train_cells: int = 3000
    val_cells: int = 400
    """These two make the subset for the frozen backbones and the ablations."""
    head_epochs: int = 20
    field_cells_in_every: int = 5
    """Of a field's cells without a parasite, a paper's model classifies one in this many."""
    review_from: float = 0.1
    """The probability from which a paper's model sends a cell to a person."""
    repeats: int = 5
    ablation_repeats: int = 2
    precision: Precision = "float32"
    """For the frozen backbones."""


class Comparison(BaseModel):
    """Every measurement on the Models page."""

    protocol: Protocol
    machine: str
    """Where the times for a cell were measured."""
    method: str = ""
    """How the models of the main group were trained, in a sentence."""
    data: Data
    review_shares: list[float]
    models: list[Row]
    """One row for each name."""
    frozen: list[Row] = []
    """The frozen forms of those backbones that `models` has trained in full."""
    as_published: SideRun
    stages: Stages
    ablations: list[Ablation]
    side_by_side: dict[str, SmallModel]

    @property
    def rows(self) -> list[Row]:
        """Every row of detection. Their titles differ, though their names may not."""
        return [*self.models, *self.frozen]

    @property
    def shipped(self) -> Row:
        """The shipped model's row."""
        return next(row for row in self.models if row.name == SHIPPED)
