"""`redzone cache`"""

from redzone.arguments import Parser
from redzone.inserted import cache
from redzone.plain_text import printable


def main(words: list[str]) -> int:
    parser = Parser(
        "redzone cache",
        usage="redzone cache [--clear]",
        description="Show the cache of code that has been prepared for inserted checks.\n"
        "Clearing it is always safe: the next run only starts later.",
        example="redzone cache --clear",
    )
    parser.add_argument("--clear", action="store_true", help="remove everything in it")
    if parser.parse(words).clear and (place := cache.folder()):
        cache.clear(place)
    print(printable(cache.description()))
    return 0
