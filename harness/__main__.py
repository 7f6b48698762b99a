from omiparity.cli import main

main(prog_name="omiparity")
