"""The command `tunery plugins`."""

from tunery.cli.flags import AsJson, Plugins, app, print_json
from tunery.core.errors import to_cli_message
lazy from tunery.api.plugins import describe_plugins
lazy from tunery.reporting.wording import format_text_table

_MAX_TYPE_LENGTH = 32


@app.command("plugins")
def execute_plugins(plugins: Plugins = None, as_json: AsJson = False) -> None:
    """List the installed plugins and their options."""
    entries = describe_plugins(plugins or ())
    if as_json:
        print_json(entries)
        return
    for entry in entries:
        print(f"{entry['kind']} {entry['name']}: {to_cli_message(entry['summary'])}")
        rows = [
            (f"  {option['name']}", option["type"][:_MAX_TYPE_LENGTH], option["default"], option["help"])
            for option in entry["options"]
        ]
        if rows:
            print(format_text_table(("  option", "type", "default", ""), rows), end="\n\n")
