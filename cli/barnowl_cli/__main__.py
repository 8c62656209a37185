from barnowl_cli.main import main

main()
