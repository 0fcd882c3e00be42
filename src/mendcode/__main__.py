from mendcode.cli import main

main()
