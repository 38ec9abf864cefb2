from c4oracle.cli.main import main

main()
