"""The scikit-learn estimator for raw text."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from sklearn.utils.validation import check_is_fitted

from landmarkxc._util.atomic import PathLike
from landmarkxc.errors import DataError
from landmarkxc.estimators.base import Estimator, Options
from landmarkxc.features.frames import frame_texts
from landmarkxc.io.options import Reading
from landmarkxc.labels.parse import as_row_ids
from landmarkxc.labels.values import column_names
from landmarkxc.labels.vocabulary import Vocabulary
from landmarkxc.training.flow import train_text
from landmarkxc.training.settings import Settings


# Not declared a classifier: scikit-learn would try to stratify its folds, and refuse label lists.
@dataclass(eq=False, repr=False, kw_only=True)
class Tagger(Estimator):
    """Text in, named tags out. The first line of a text that has several is its title.

    It has the parameters and attributes of `LandmarkClassifier`, and a few more. `bigrams` adds
    pairs of neighbouring words to the features. `neighbours` lets the nearest training rows vote,
    and so puts them in the model. `encoder` adds a pretrained model's view of each text, and
    training keeps its vectors in the folder `encoder_cache`.
    """

    bigrams: bool = Settings.bigrams
    neighbours: bool = Settings.neighbours
    encoder: Any = Settings.encoder
    encoder_options: Options = None
    encoder_cache: PathLike | None = None

    _takes_text: ClassVar[bool] = True

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        label_names: Mapping[Any, str] | None = None,
        vocabulary: Vocabulary | Mapping[Any, Any] | None = None,
        ids: Iterable[Any] | None = None,
        validation: tuple[Any, Any] | None = None,
        executor: Executor | None = None,
    ) -> Self:
        """Train on the texts `X`, with `y` as one list of labels for each text.

        Either may be a column or a frame. Of several columns of `X`, the first is the title.
        `label_names` maps labels to names, which count as evidence. `vocabulary` also makes each
        of its concepts a possible tag; `y` may then hold ids or names, and `classes_` has the ids.
        `ids` are what `lx.explain` calls the rows when they vote as neighbours. The other arguments
        are those of `LandmarkClassifier.fit`.
        """
        targets, classes = self._targets(y)
        held_out = self._validation(validation, classes)
        columns = tuple(map(str, column_names(X) or ()))
        if held_out:
            inputs, truth = held_out["validation"]
            held_out["validation"] = _texts(inputs, columns), truth
        fit = train_text(
            _texts(X),
            targets,
            self._settings(),
            labels=classes,
            label_names=label_names,
            vocabulary=vocabulary,
            ids=as_row_ids(ids, targets.shape[0]),
            sample_weight=sample_weight,
            n_jobs=self.n_jobs,
            executor=executor,
            encoder_cache=self.encoder_cache,
            **held_out,
        )
        if columns:
            reading = Reading(text_column=columns, named=("text",)).to_json()
            fit = fit._replace(model=replace(fit.model, reading=reading))
        return self._keep(fit, y, classes, targets.shape[1])

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return _texts(X, self.model_.reading.get("text_column", ()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags


def _texts(X: Any, columns: Sequence[str] = ()) -> list[str]:
    X = frame_texts(X, columns)
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if isinstance(X, str | bytes) or (len(shape) == 2 and shape[1] != 1):
        raise DataError("a Tagger takes a list or a single column of texts, or a data frame")
    return list(X.squeeze(axis=1) if len(shape) == 2 else X)
