from redzone.cli import main

main()
