import tally


def test_histogram():
    assert tally.histogram(bytes([0, 1, 1, 3]), 4)[:4] == [1, 2, 0, 1]


def test_first():
    rows = [{"id": 1}, {"id": 2}]
    tally.first(rows)
    assert rows[0] is not None


def test_label():
    assert tally.label(2.5) == "<2.5>"


def test_percent():
    assert [tally.percent(share) for share in (0, 0.5, 1)] == ["0%", "50%", "100%"]


def test_total():
    assert tally.total([1, 2, 3]) == 6
