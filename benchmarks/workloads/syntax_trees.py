"""Syntax trees and JSON: syntax_trees.py RECORDS ROUNDS"""

import argparse
import ast
import inspect
import json
import sys
from pathlib import Path

source = inspect.getsource(argparse)
for _ in range(int(sys.argv[2])):
    for _ in range(6):
        nodes = sum(1 for _ in ast.walk(ast.parse(source)))
    records = json.loads(Path(sys.argv[1]).read_text())
    print(nodes, len(json.dumps(sorted(records, key=lambda record: record["name"]))))
