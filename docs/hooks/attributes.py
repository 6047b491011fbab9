"""Griffe extensions that control how the API reference shows attributes."""

from itertools import takewhile
from typing import Any

import griffe


class AttributeComments(griffe.Extension):
    """Use the `#:` lines above an attribute as its docstring."""

    def on_attribute_instance(self, *, attr: griffe.Attribute, agent: Any, **_: Any) -> None:
        """Set the docstring of `attr`, unless it has one."""
        if attr.docstring is None and attr.lineno is not None:
            lines_above = map(str.strip, reversed(attr.lines_collection[attr.filepath][: attr.lineno - 1]))
            if comments := list(takewhile(lambda line: line.startswith("#:"), lines_above)):
                text = " ".join(comment.removeprefix("#:").strip() for comment in reversed(comments))
                attr.docstring = griffe.Docstring(text, parent=attr, parser=agent.docstring_parser)


class UndocumentedFields(griffe.Extension):
    """Omit the fields of a dataclass that have no docstring, because its signature already lists them."""

    def on_class(self, *, cls: griffe.Class, **_: Any) -> None:
        """Remove those fields from the members of `cls`."""
        if "dataclass" in cls.labels:
            for name, member in list(cls.members.items()):
                if name in cls.parameters and member.docstring is None:
                    cls.del_member(name)
