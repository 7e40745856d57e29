from alphazero.gomocup.main import main

main()
