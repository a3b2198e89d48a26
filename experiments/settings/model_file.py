"""The keys that say how to read another library's model."""

import rbmjax
from experiments.settings.base import CommandSettings

MODEL_FILE_KEYS = ("model_key", "weight_axes", "hidden_type")


class ReadsModel(CommandSettings):
    model_key: str | int | None = None
    weight_axes: str | None = None
    hidden_type: str | None = None

    def load(self, path: str) -> rbmjax.SavedModel:
        return rbmjax.load_model(path, **self.model_dump(include=set(MODEL_FILE_KEYS)))
