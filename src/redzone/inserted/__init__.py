"""Prepares x86-64 code for inserted checks. docs/inserted-checks.md explains the design."""

import os

IS_SUPPORTED = os.uname().machine == "x86_64"
