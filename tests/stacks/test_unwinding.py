"""Recorded stacks agree, frame for frame, with the compiler's own unwinder."""

import sys
from pathlib import Path

import pytest
from harness import OPTIMISED, SHARED, shell_with
from needs import require_tool

from redzone.abi import header

HERE = Path(__file__).parent


@pytest.fixture
def assert_agreement(build, checked, tmp_path):
    (tmp_path / "abi.h").write_text(header.render())
    shim = build(HERE / "compare.c", *SHARED, "-O1", f"-I{tmp_path}", "-static-libgcc")

    def run(*command, **environment):
        tally = tmp_path / "tally"
        ahead = shell_with(f'export LD_PRELOAD="{shim}:$LD_PRELOAD"')
        # gcc and perl leave blocks behind, which would count as the shim's.
        options = "--guard none --leaks off"
        outcome = checked(*ahead, *command, options=options, env={"TALLY": tally, **environment})
        assert (outcome.status, outcome.findings) == (0, [])
        rows = [map(int, line.split()) for line in tally.read_text().splitlines()]
        compared, differing, frames = map(sum, zip(*rows, strict=True))
        assert differing == 0
        assert compared > 5000
        assert frames > 6 * compared

    return run


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [("-O0",), OPTIMISED], ids=["O0", "O2"])
def test_odd_frames(assert_agreement, build, compiler, flags):
    assert_agreement(build(HERE / "odd_frames.c", *flags, compiler=compiler))


def test_python(assert_agreement):
    # Objects do not come from malloc, but zlib's state does.
    script = "import zlib\n"
    script += "def nest(n): zlib.decompressobj(); list(map(nest, range(n)))\nnest(13)"
    assert_agreement(sys.executable, "-c", script)


@pytest.mark.long
def test_the_compiler(assert_agreement):
    assert_agreement(require_tool("gcc"), "-O2", "-c", HERE / "odd_frames.c")


@pytest.mark.long
def test_perl(assert_agreement):
    script = 'my %seen; $seen{"key $_" x 3} = [sort map { $_ * 7 % 5 } 1 .. 9] for 1 .. 5000'
    assert_agreement(require_tool("perl"), "-e", script)
