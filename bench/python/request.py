"""What the benchmark asks of a script: its one operand, as JSON with attributes for keys."""

import json
import sys
from types import SimpleNamespace

request = json.loads(sys.argv[1], object_hook=lambda fields: SimpleNamespace(**fields))
