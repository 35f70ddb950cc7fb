"""The cache gives what the memory would, in fewer requests."""

from hypothesis import given
from hypothesis import strategies as st

from redzone.target.memory import PageCache

PAGE = 4096
PATTERN = (bytes(range(1, 252)) * 17)[:PAGE]


class Distant:
    def __init__(self, *pages):
        self.pages, self.requests = dict(enumerate(pages)), 0

    def read(self, address, size):
        self.requests += 1
        data, number = b"", address // PAGE
        while page := self.pages.get(number):
            data, number = data + page, number + 1
        return data[address % PAGE :][:size]

    def read_ranges(self, ranges):
        self.requests += 1
        return b"".join(self.pages.get(start // PAGE) or bytes(size) for start, size in ranges)


@given(
    st.lists(st.sampled_from([None, bytes(PAGE), PATTERN]), min_size=3, max_size=3),
    st.sampled_from([0, 1, PAGE - 8, PAGE - 1, PAGE, 2 * PAGE - 1]),
    st.sampled_from([0, 1, 8, 9, PAGE, PAGE + 1]),
)
def test_pages_that_have_changed_or_gone_are_read_as_they_are_now(pages, address, size):
    memory = Distant(*pages)
    cache = PageCache(memory, likely=[0, PAGE, 2 * PAGE])
    assert cache.read(address, size) == memory.read(address, size)


def test_the_pages_that_were_needed_before_take_one_request():
    def requests(memory, cache):
        for start in range(PAGE - 4, 9 * PAGE, PAGE):
            cache.read(start, 8)
        return memory.requests

    first, second = Distant(*[PATTERN] * 10), Distant(*[PATTERN] * 10)
    assert requests(first, earlier := PageCache(first)) == 10
    assert requests(second, PageCache(second, earlier.first_pages)) == 1
