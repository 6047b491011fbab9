"""The command `tunery recommend`."""

import sys
from typing import Annotated

from typer import Argument

from tunery.cli.flags import AsJson, Features, Plugins, ResultDirectory, TargetOptions, app, print_json
lazy from tunery.api.recommend import compute_recommendation
lazy from tunery.core.jsonable import to_jsonable
lazy from tunery.plugins.registry import parse_key_values
lazy from tunery.reporting.wording import format_text_table
lazy from tunery.results.result import Result


@app.command("recommend")
def execute_recommend(
    result: ResultDirectory,
    instance: Annotated[
        str,
        Argument(metavar="INSTANCE", help="A file, a generator's recipe, or a name in the feature table."),
    ],
    features: Features = None,
    options: TargetOptions = None,
    plugins: Plugins = None,
    as_json: AsJson = False,
) -> None:
    """Print the config for one instance, without a target run.

    The result's per-instance rule selects the config. Without a rule, it is the best config.
    """
    recommendation = compute_recommendation(
        Result(result), instance, features, parse_key_values(options or ()), plugins or ()
    )
    if as_json:
        print_json(to_jsonable({"instance": instance, **recommendation._asdict()}))
    else:
        print(recommendation.reason, file=sys.stderr)
        rows = [(name, str(value)) for name, value in recommendation.config.items()]
        print(format_text_table(("parameter", "value"), rows))
