from sapphire_sim.cli import main

main()
