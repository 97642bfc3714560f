"""Every model of the five papers, with the settings and the accuracy that its authors give."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from malaria_core.errors import ModelError
from malaria_core.language import phrase

Task = Literal["detection", "stages"]
Precision = Literal["float32", "mixed_bfloat16", "mixed_float16"]
History = list[dict[str, float]]
"""For each epoch, as it is saved: loss, accuracy, val_loss and val_accuracy."""
SHIPPED = "shipped"
CALL = 0.5
"""Above this probability, a paper's model calls a parasite."""
VOTERS = ("vgg16", "vgg19", "vgg21", "densenet201")
PAPERS = {
    "A": "Moni et al.",
    "B": "Shuaibu et al.",
    "C": "Polzer",
    "D": phrase("Staging P. vivax from phone photos"),
    "E": phrase("Transfer learning and a vote"),
}


@dataclass(frozen=True)
class Settings:
    """How a model is fitted. `size` is the side of its input in pixels; `rate` is Adam's."""

    size: int = 224
    epochs: int = 30
    rate: float = 1e-4
    batch: int = 32
    patience: int | None = 5
    """Epochs without a lower validation loss before stopping."""
    schedule: Literal["constant", "plateau", "cosine"] = "constant"
    augment: bool = True
    preprocess: bool = False
    """Paper D's blur and CLAHE."""
    pretrained: bool = False
    frozen: bool = False
    precision: Precision = "float32"
    seed: int = 0


_PAPER_SETTINGS = {
    "A": Settings(),
    "B": Settings(size=128, epochs=5, rate=1e-3, patience=None),
    "C": Settings(size=64, rate=1e-3),
    "D": Settings(schedule="plateau", preprocess=True),
    "E": Settings(),
}


class HubWeights(NamedTuple):
    """ImageNet weights on Hugging Face, at one commit, so that they cannot change under us."""

    repository: str
    revision: str


HUB_WEIGHTS = {
    "vgg16": HubWeights("timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"),
    "resnet50": HubWeights("timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef"),
    "densenet121": HubWeights(
        "timm/densenet121.ra_in1k", "92007b6200e0b4a4fe68cb4e3947022a928aaaae"
    ),
    "densenet201": HubWeights(
        "timm/densenet201.tv_in1k", "8d2e0f14ef7363343a1a15d6535db01e161ab3a9"
    ),
    "mobilenetv2": HubWeights(
        "timm/mobilenetv2_100.ra_in1k", "5afa12513b048c79b9147a5d210e9bdc50035481"
    ),
    "efficientnetb0": HubWeights(
        "timm/efficientnet_b0.ra_in1k", "1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a"
    ),
    "vitb16": HubWeights("google/vit-base-patch16-224", "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3"),
}
"""The other backbones take Keras's own weights, which Keras checks against a checksum."""


@dataclass(frozen=True)
class Architecture:
    """One model of the papers."""

    title: str
    kind: Literal["custom", "backbone", "forest", "svm", "vote"]
    published: dict[str, float | None]
    """Each paper that has it, with its accuracy in percent where the paper gives one."""
    smallest: int = 32
    """The side, in pixels, to which a smaller input is enlarged."""
    departures: dict[str, float] = field(default_factory=dict)
    """Where it departs from its paper's settings."""

    def defaults(self, task: Task) -> Settings:
        """The settings of the paper that used it for this task."""
        paper = "D" if task == "stages" and "D" in self.published else next(iter(self.published))
        transfer = self.kind in ("backbone", "vote")
        return replace(_PAPER_SETTINGS[paper], pretrained=transfer, **self.departures)  # type: ignore[arg-type]


def _backbone(title: str, smallest: int = 32, **published: float | None) -> Architecture:
    return Architecture(title, "backbone", published, smallest)


_SMALL = {"size": 128, "rate": 1e-3}
REGISTRY = {
    "lenet5": Architecture("LeNet-5", "custom", {"A": 89.4}, departures={"rate": 1e-3}),
    "alexnet": Architecture("AlexNet", "custom", {"A": 93.2}),
    "moni": Architecture(phrase("Moni's CNN"), "custom", {"A": 99.1}, departures=_SMALL),
    "shuaibu": Architecture(phrase("Shuaibu's CNN"), "custom", {"B": 95.5}),
    "polzer": Architecture(phrase("Polzer's CNN"), "custom", {"C": None}),
    "stagecnn": Architecture(phrase("Staging CNN"), "custom", {"D": 88.1}),
    "vgg16": _backbone("VGG16", A=95.7, E=84.6),
    "vgg19": _backbone("VGG19", A=None, E=91.9),
    "vgg21": _backbone("VGG21", E=92.5),
    "resnet50": _backbone("ResNet50", A=97.8, D=92.7),
    "resnet101": _backbone("ResNet101", A=None),
    "resnet152": _backbone("ResNet152", A=None),
    "resnet50v2": _backbone("ResNet50V2", A=None),
    "resnet101v2": _backbone("ResNet101V2", A=None),
    "resnet152v2": _backbone("ResNet152V2", A=None),
    "densenet121": _backbone("DenseNet121", A=98.3, D=92.1),
    "densenet169": _backbone("DenseNet169", A=None),
    "densenet201": _backbone("DenseNet201", A=None, E=93.5),
    "inceptionv3": _backbone("InceptionV3", smallest=75, A=97.1),
    "inceptionresnetv2": _backbone("InceptionResNetV2", smallest=75, A=None),
    "xception": _backbone("Xception", smallest=71, D=93.5),
    "mobilenetv2": _backbone("MobileNetV2", A=96.5, D=89.0),
    "efficientnetb0": _backbone("EfficientNetB0", A=98.7, D=91.2),
    "vitb16": _backbone("ViT-B/16", D=93.1),
    "randomforest": Architecture(phrase("Random forest"), "forest", {"B": 49.55}),
    "cnnsvm": Architecture(phrase("CNN features, SVM"), "svm", {"E": 82.5}, departures=_SMALL),
    "majorityvote": Architecture(phrase("Majority vote"), "vote", {"E": 96.94}),
    "softvote": Architecture(phrase("Soft vote"), "vote", {"E": None}),
}
NAMES = (SHIPPED, *REGISTRY)
STAGE_MODELS = tuple(name for name, entry in REGISTRY.items() if "D" in entry.published)


def architecture(name: str) -> Architecture:
    """The entry of a name that a user typed. Raises ModelError for an unknown one."""
    if name not in REGISTRY:
        raise ModelError(f"There is no model named {name}. Choose from: {' '.join(NAMES)}.")
    return REGISTRY[name]


def title(name: str) -> str:
    """What a model is called in a table."""
    return phrase("Shipped model") if name == SHIPPED else REGISTRY[name].title
