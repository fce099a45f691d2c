"""What the benchmark asks of a script: its one operand, as JSON with attributes for keys."""

import json
import sys
from keyword import iskeyword
from types import SimpleNamespace


def to_attributes(fields):
    return SimpleNamespace(**{f"{key}_" if iskeyword(key) else key: value for key, value in fields.items()})


request = json.loads(sys.argv[1], object_hook=to_attributes)
