from cellmotion.cli.main import main

main()
