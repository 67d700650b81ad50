"""One short recipe for each algorithm, and the check that options apply to it."""

from dataclasses import replace

from treewright.algorithms.c45 import C45
from treewright.algorithms.c50 import C50
from treewright.algorithms.cart import CART
from treewright.algorithms.chaid import CHAID, EXHAUSTIVE_CHAID
from treewright.algorithms.id3 import ID3
from treewright.algorithms.quest import QUEST
from treewright.algorithms.recipe import Recipe
from treewright.errors import TreewrightError, listing, option
from treewright.options import OWN_OPTIONS, Options, Task

RECIPES: dict[str, Recipe] = {
    "id3": ID3,
    "c45": C45,
    "c50": C50,
    "cart": CART,
    "chaid": CHAID,
    "exhaustive-chaid": EXHAUSTIVE_CHAID,
    "quest": QUEST,
}

FOR_CLASSES = ("priors", "costs", "metric")
_FOR_VALIDATION = ("metric", "folds", "standard_errors")


def check_options(options: Options) -> Options:
    """Refuse options that the algorithm or its pruning would ignore, and settle the pruning."""
    recipe, given = RECIPES[options.algorithm], options.given()
    for name in given:
        takers = [algorithm for algorithm, own in OWN_OPTIONS.items() if name in own]
        if takers and options.algorithm not in takers:
            raise TreewrightError(f"{option(name)} does not apply to {recipe.title}. It is for {listing(takers)}.")
    prune = options.prune or ("cost-complexity" if "cp" in given else recipe.prune)
    if "confidence" in given and prune != "error-based":
        raise TreewrightError(
            f"{option('confidence')} is for error-based pruning, the default of 'c45' and 'c50', "
            f"but {option('prune')} is {prune!r}."
        )
    for name in ("cp", *_FOR_VALIDATION):
        if name in given and prune != "cost-complexity":
            raise TreewrightError(f"{option(name)} is for cost-complexity pruning, but {option('prune')} is {prune!r}.")
        if name in given and name != "cp" and "cp" in given:
            raise TreewrightError(
                f"{option(name)} does not apply with {option('cp')}, which fixes the size without validation."
            )
    return replace(options, prune=prune)


def settle_task(options: Options, task: Task, target: str) -> Options:
    """Refuse a task or a criterion that the algorithm cannot do, and settle both."""
    recipe = RECIPES[options.algorithm]
    as_classes = f"If the numbers in {target!r} stand for classes, set {option('task')} to 'classification'."
    if task not in recipe.criteria:
        able = [name for name, other in RECIPES.items() if task in other.criteria]
        raise TreewrightError(
            f"{recipe.title} predicts classes, but the target is numeric. For {task}, use {listing(able)}. {as_classes}"
        )
    for name in FOR_CLASSES:
        if task == "regression" and getattr(options, name) is not None:
            raise TreewrightError(f"{option(name)} does not apply to regression. {as_classes}")
    if task == "regression" and options.prune == "error-based":
        raise TreewrightError(
            f"Error-based pruning is for classes. For regression, set {option('prune')} to 'cost-complexity'."
        )
    criteria = recipe.criteria[task]
    if options.criterion not in (None, *criteria):
        raise TreewrightError(
            f"The criterion {options.criterion!r} does not apply to {task} with {recipe.title}, "
            f"which has {listing(criteria)}."
        )
    return replace(options, task=task, criterion=options.criterion or criteria[0])
