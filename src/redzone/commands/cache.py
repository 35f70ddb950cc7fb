"""`redzone cache`"""

from redzone.arguments import Parser
from redzone.inserted import cache
from redzone.plain_text import printable


def main(words: list[str]) -> int:
    parser = Parser(
        "redzone cache",
        usage="redzone cache [--clear]",
        description="Show the cache of checked copies of programs and libraries.\n"
        "Clearing it is always safe: the next run just takes longer to start.",
        example="redzone cache --clear",
    )
    parser.add_argument("--clear", action="store_true", help="remove everything in it")
    if parser.parse(words).clear and (place := cache.folder()):
        cache.clear(place)
    print(printable(cache.description()))
    return 0
