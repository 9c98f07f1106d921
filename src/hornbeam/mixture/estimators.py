"""The mixture of experts as scikit-learn estimators."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from hornbeam.data.profile import profile_of
from hornbeam.data.schema import infer_schema
from hornbeam.data.targets import name_of
from hornbeam.estimator.examples import read_examples
from hornbeam.estimator.parameters import as_python
from hornbeam.estimator.supervised import Classifier, Estimator, Floats, Regressor
from hornbeam.losses.links import Link
from hornbeam.mixture.settings import check_parameters, resolve
from hornbeam.mixture.training import train
from hornbeam.model.mixture import Mixture
from hornbeam.model.model import Model, squeezed
from hornbeam.validation.stacking import keeping_copies_together


@dataclass(kw_only=True, repr=False, eq=False)
class _MixtureOfExperts(Estimator):
    n_experts: int = 8
    top_k: int = 2
    expert: str = "mlp"
    hidden_units: int | str | Sequence[int] = "auto"
    load_balance: float = 0.02
    max_iter: int = 200
    learning_rate: float | str = "auto"
    batch_size: int | str = "auto"
    early_stopping: bool = True
    validation_fraction: float = 0.1
    n_iter_no_change: int | str = "auto"
    categorical_features: Any = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool | int = False

    _records = ("expert_load_", "loss_curve_", "validation_loss_")

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None
    ) -> Self:
        """Learn from a table.

        Parameters
        ----------
        X : NumPy array, SciPy sparse matrix, or pandas, polars or Arrow table
            Numbers, booleans, strings, categories, dates and missing values, with no scaling.
        y : array of shape (n_rows,)
            The target.
        sample_weight : array of shape (n_rows,), optional
            Only their ratios matter. A row of weight 0 is as if absent.
        groups : array of shape (n_rows,), optional
            Labels, such as customers. A group's rows are held out together, or not at all.
        time : array of shape (n_rows,), optional
            Numbers or dates. The rows held out are the latest.
        """
        self.check_params()
        given = {name: as_python(value) for name, value in self.get_params().items()}
        examples = read_examples(
            X,
            y,
            sample_weight,
            None,
            is_classifier=is_classifier(self),
            class_weight=given.get("class_weight"),
        )
        schema = infer_schema(examples.table, self.categorical_features)
        matrix = schema.encode(examples.table)
        settings = resolve(given, matrix.n_rows)
        splitter = examples.splitter(groups, time, settings.seed)
        splitter = keeping_copies_together(splitter, examples.table, examples.targets)
        fit = train(schema, matrix, examples, splitter, settings)

        link = Link.LOGIT if examples.n_outputs == 1 else Link.SOFTMAX
        self.model_ = Model(
            type(self).__name__,
            schema,
            (fit.mixture,),
            Link.IDENTITY if examples.classes is None else link,
            examples.classes,
            name_of(y),
            profile=profile_of(matrix, examples.weights),
        )
        self.expert_load_: Floats = fit.loads
        self.loss_curve_: Floats = fit.training_losses
        self.validation_loss_: Floats = fit.held_out_losses
        return self

    def check_params(self) -> None:
        """Raise an error that names the first parameter with a value that it cannot have."""
        check_parameters(self.get_params())

    @property
    def _mixture(self) -> Mixture:
        return self._fitted().members[0]

    def route(self, X: Any) -> Floats:
        """The weight that each row gives each expert, as (n_rows, n_experts).

        A row's weights sum to 1, and all but `top_k` of them are 0.
        """
        routed = self._mixture.route(self._fitted().encode(X), self.n_jobs)
        weights = np.zeros((len(routed.chosen), self._mixture.n_experts))
        np.put_along_axis(weights, routed.chosen, routed.shares, axis=1)
        return weights

    @property
    def n_iter_(self) -> int:
        """The number of epochs that were run."""
        self._fitted()
        return len(self.loss_curve_)

    @property
    def n_parameters_(self) -> int:
        """The weights and biases of the gate and of every expert."""
        return self._mixture.count_parameters(self._mixture.n_experts)

    @property
    def n_active_parameters_(self) -> int:
        """Those of the gate and of `top_k` experts: the most that one row can use."""
        return self._mixture.count_parameters(self._mixture.top_k)


@dataclass(kw_only=True, repr=False, eq=False)
class MixtureOfExpertsRegressor(_MixtureOfExperts, Regressor):
    """A gate sends each row to a few of many small networks, and mixes what they predict.

    Only a row's chosen experts are computed. `predict_interval` needs `calibrate` first.

    Parameters
    ----------
    n_experts : int
    top_k : int
        The experts for each row.
    expert : "mlp" or "linear"
        A network with hidden layers, or a linear function of the columns.
    hidden_units : "auto", int or list of int
        The width of both of an "mlp" expert's two hidden layers, or a width for each of any number.
        "auto" is 32, and 64 from 10,000 rows.
    load_balance : float
        The weight of the loss that keeps the experts equally busy. 0 turns it off.
    max_iter : int
        The most epochs, or passes over the rows.
    learning_rate : "auto" or float
        Adam's first rate, which is halved when the loss stalls. "auto" is 0.016 for "mlp".
    batch_size : "auto" or int
        "auto" grows with the table, from 8 rows to 1,024.
    early_stopping : bool
        Whether to hold rows out, and keep the epoch that is best on them. If not, or if under ten
        would be held out, training stops when its own loss stalls.
    validation_fraction : float
        The share of rows held out.
    n_iter_no_change : "auto" or int
        Epochs without progress before stopping. "auto" is more for a smaller table.
    categorical_features : list of names, positions or flags, optional
        Columns of numbers that are really codes. Text is always a category.
    n_jobs : int, optional
        Threads; by default every usable core. It never changes the model.
    random_state : int or None
    verbose : bool
        Whether to show a progress bar.

    Attributes
    ----------
    expert_load_ : array of shape (n_experts,)
        Each expert's share of the choices that the training rows make. They sum to 1.
    loss_curve_, validation_loss_ : arrays of shape (n_iter_,)
        The mean squared error, or log loss, in each epoch, without the balancing loss. The second
        is empty if no rows were held out.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(-1, 1, 1000)[:, None]
    >>> model = MixtureOfExpertsRegressor().fit(X, abs(X[:, 0]))
    >>> model.predict([[-0.5], [0.8]]).round(1)
    array([0.5, 0.8])
    >>> np.count_nonzero(model.route([[0.3]]), axis=1)
    array([2])
    """


@dataclass(kw_only=True, repr=False, eq=False)
class MixtureOfExpertsClassifier(_MixtureOfExperts, Classifier):
    """A sparse mixture of experts for two or more classes. It mixes the experts' raw scores.

    Parameters and attributes not listed here are those of `MixtureOfExpertsRegressor`.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows.

    Examples
    --------
    >>> X, y = [["red"], ["red"], ["green"], ["green"]], ["stop", "stop", "go", "go"]
    >>> MixtureOfExpertsClassifier().fit(X, y).predict([["green"]]).tolist()
    ['go']
    """

    class_weight: dict[Any, float] | str | None = None

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second of two classes, or else a raw score for each class."""
        return squeezed(self._fitted().scores(X, None, self.n_jobs))
